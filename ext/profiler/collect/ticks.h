// Where the two triggers' ticks arrive. Each goes to collect/exact_ticks.h if it can. Otherwise it only notes the time
// that it stands for and requests the job, which walks the stack at the next safepoint.
#pragma once

#include "threads/threads.h"

// Signal handler.
void ticks_on_signal(void *context);
// On the ticker.
bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns);

// Anywhere. NULL if no tracked thread holds the GVL, or if that is not known.
tracked_thread *ticks_gvl_holder(void);

// In the job, on `thread` itself. `just_bound` if the job has only now found its record.
void ticks_serve(tracked_thread *thread, bool just_bound);
// With the GVL, on Ruby 3.1: no profiled thread held the GVL at the ticks that are still pending.
void ticks_discard_unclaimed(void);
