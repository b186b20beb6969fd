// Handles late ticks, which are ticks that could not take a snapshot. They only add up their weights, and the job then
// walks the stack. The stack may have changed by that safepoint, so these samples have the right callers but not always
// the right leaf.
#pragma once

#include "platform/objects.h"
#include "threads/threads.h"

// May run anywhere, including in a signal handler. The caller must request the job.
void late_ticks_add(pending_ticks *pending, int64_t weight_ns, gc_phase phase);
// Runs on the ticker, when it cannot tell which thread holds the GVL. The tick goes to the thread that runs the job.
void late_ticks_add_unclaimed(int64_t weight_ns);

// Runs in the job, on `thread` itself. `just_bound` says that this job is the first to find the thread's record.
void late_ticks_sample(tracked_thread *thread, bool just_bound);
