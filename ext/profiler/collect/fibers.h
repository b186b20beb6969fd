// Follows each thread's fiber switches. It copies labels to a new task from the fiber that started it, updates the
// sessions' fiber scopes, and tells collect/parked_fibers.h when a fiber begins and ends a wait under a scheduler.
#pragma once

#include "threads/threads.h"

// A hook slows every fiber switch, so it is added only when something needs it: a scheduler, a fiber scope, or labels
// on several fibers of a thread. It then stays until the sampler stops.
// Call this with the main Ractor's GVL, outside the sampler's lock and the GVL hooks.
void fibers_start_following(void);

// Runs in the job, on `thread` itself, because Ruby can run the job between a fiber switch and its hook. It may
// allocate an object.
void fibers_on_job(tracked_thread *thread);
