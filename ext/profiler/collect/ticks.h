// From a tick to a sample of the thread that holds the GVL. A tick only notes what is owed and requests the job;
// the job walks the stack at the next safepoint. Ruby's stack is never read in the signal handler.
#pragma once

#include "collect/threads.h"

// Signal handler.
void ticks_on_signal(void *context);
// On the ticker.
bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns);

// With the GVL. Whether CPU samples come only from SIGPROF while it is on, and not from the ticker as well.
void ticks_trust_signals_alone(bool alone);

// In the job, on `thread` itself. `just_bound` if the job has only now found its record.
void ticks_serve(tracked_thread *thread, bool just_bound);
// With the GVL, on Ruby 3.1: no profiled thread held the GVL at the ticks that are still pending.
void ticks_discard_unclaimed(void);
