// Reads stacks into one buffer, which the next walk overwrites. Needs the GVL.
#pragma once

#include "collect/threads.h"
#include "store/stack.h"

// These call no Ruby, so they work in the job and in VM hooks. Never walk in a signal handler.
stack walk_current_thread(void);
// Before Ruby 3.3, this gives the stack that `walk_read_backtrace` last saw.
stack walk_other_thread(const tracked_thread *thread);

// Before Ruby 3.3: fills the record's `seen_sites` and `seen_context`. It calls Ruby, so it can switch threads and
// raise. False if by then the record belongs to that thread no longer.
bool walk_read_backtrace(tracked_thread *thread);

// Lets go of the sites that were made so far, as a flush lets go of frames.
void walk_forget_sites(void);
void walk_mark(void);
size_t walk_bytes(void);
