// Reads a stack at a safepoint, into one buffer that the next walk overwrites. Needs the GVL.
#pragma once

#include "store/stack.h"
#include "threads/threads.h"

// Whether to read the VM stack itself, which tells blocks from their methods, or to ask Ruby.
void walk_read_vm_stacks(bool directly);
// If not, another thread's stack has to be remembered first. That is so before Ruby 3.3, when Ruby is asked.
bool walk_reaches_other_threads(void);

// These call no Ruby, so they work in the job and in VM hooks. Never walk in a signal handler.
stack walk_current_thread(const tracked_thread *thread);
stack walk_other_thread(const tracked_thread *thread);
// The stack that `walk_remember` last saw.
stack walk_remembered(const tracked_thread *thread);

// Fills another thread's `seen_stack` and `seen_context`. It can call Ruby, so it can switch threads and raise.
// False if by then the record belongs to that thread no longer.
bool walk_remember(tracked_thread *thread);

// Lets go of the sites that were made so far, as a flush lets go of frames.
void walk_forget_sites(void);
void walk_mark(void);
size_t walk_bytes(void);
