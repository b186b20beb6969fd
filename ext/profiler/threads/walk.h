// Reads a stack at a safepoint, into one buffer that the next walk overwrites. Needs the GVL.
#pragma once

#include "store/stack_tree.h"
#include "threads/threads.h"

// At load.
void walk_init(void);
// Whether to read the VM stack itself, which tells blocks from their methods, or to ask Ruby.
void walk_read_vm_stacks(bool directly);
// False before Ruby 3.3, when Ruby is asked. Another thread's stack then has to be remembered first.
bool walk_reaches_other_threads(void);

// These call no Ruby, so they work in the job and in VM hooks. Never walk in a signal handler.
stack walk_current_thread(const tracked_thread *thread);
stack walk_other_thread(const tracked_thread *thread);
// A fiber that is not running. It needs platform/vm_fibers.h.
stack walk_fiber(vm_fiber fiber);
// A stack that a tree has interned.
stack walk_interned(const stack_tree *tree, uint32_t leaf);
stack walk_remembered(const tracked_thread *thread);

// Another thread's stack and labels as `walk_remember` last read them.
typedef struct {
  VALUE frames; // an Array, or 0 if there is none
  VALUE context;
} remembered_stack;
remembered_stack *walk_memory_of(const tracked_thread *thread);
// It can call Ruby, so it can switch threads and raise. False if by then the record belongs to that thread no longer.
bool walk_remember(tracked_thread *thread);

// Lets go of the sites that were made so far, as a flush lets go of frames.
void walk_forget_sites(void);
void walk_mark(void);
size_t walk_bytes(void);
