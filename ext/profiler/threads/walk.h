// Reads a stack at a safepoint, into one buffer that the next walk overwrites. It copies the VM stack while
// `vm_stacks_are_read`, which tells blocks from their methods, and otherwise asks Ruby.
// Needs the GVL, and calls no Ruby, so it works in the job and in VM hooks. Never walk in a signal handler.
#pragma once

#include "store/stack_tree.h"
#include "threads/threads.h"

stack walk_current_thread(const tracked_thread *thread);
// Before Ruby 3.3 the public API cannot do this, and the stack is then empty.
stack walk_other_thread(const tracked_thread *thread);
// A fiber that is not running, while `vm_fibers_are_read`.
stack walk_fiber(vm_fiber fiber);
// A stack that a tree has interned.
stack walk_interned(const stack_tree *tree, uint32_t leaf);

size_t walk_bytes(void);
