// Samples a thread's pending ticks at the safepoint after them. The stack may have changed by then, so these samples
// have the right callers but not always the right leaf.
#pragma once

#include "threads/threads.h"

// In the job, on `thread` itself. `just_bound` if the job has only now found its record.
void late_ticks_sample(tracked_thread *thread, bool just_bound);
