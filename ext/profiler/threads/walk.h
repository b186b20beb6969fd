// Walks a stack at a safepoint, into one buffer that the next walk overwrites. While `vm_stacks_are_read`, it copies
// the VM stack, which distinguishes blocks from their methods. Otherwise it uses Ruby's public API.
// Everything here needs the GVL and calls no Ruby, so it works in the job and in VM hooks. Never walk in a signal
// handler.
#pragma once

#include "store/stack_tree.h"
#include "threads/threads.h"

stack walk_current_thread(const tracked_thread *thread);
// Before Ruby 3.3 the public API cannot walk another thread, so without `vm_stacks_are_read` the stack is empty.
stack walk_other_thread(const tracked_thread *thread);
// Walks a fiber that is not running. It needs `vm_fibers_are_read`.
stack walk_fiber(vm_fiber fiber);
// Returns a stack that a tree has interned.
stack walk_interned(const stack_tree *tree, uint32_t leaf);

size_t walk_bytes(void);
