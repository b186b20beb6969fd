// The fallback for ticks that could take no snapshot. They only add up the time that they stand for, and the job then
// walks the stack. It may have changed by that safepoint, so these samples have the right callers but not always the
// right leaf.
#pragma once

#include "platform/objects.h"
#include "threads/threads.h"

// Anywhere, a signal handler included. The caller requests the job.
void late_ticks_add(pending_ticks *pending, int64_t weight_ns, gc_phase phase);
// On the ticker, for a tick at which it cannot tell who holds the GVL. It goes to the thread that runs the job.
void late_ticks_add_unclaimed(int64_t weight_ns);

// In the job, on `thread` itself. `just_bound` if the job has only now found its record.
void late_ticks_sample(tracked_thread *thread, bool just_bound);
