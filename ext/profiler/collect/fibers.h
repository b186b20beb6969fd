// Follows each thread from fiber to fiber. It gives a new task the labels of the fiber that started it, keeps the
// sessions' fiber scopes, and tells collect/parked_fibers.h when a fiber begins and ends a wait under a scheduler.
#pragma once

#include "threads/threads.h"

// Any hook on switches slows each of them, so there is none until something needs it: a scheduler, a fiber scope, or
// labels on several fibers of a thread. It then stays until the sampler stops.
// With the main Ractor's GVL, outside the sampler's lock and the GVL hooks.
void fibers_start_following(void);

// On `thread` itself, in the job: Ruby can run that between a switch and its hook. It may allocate an object.
void fibers_on_job(tracked_thread *thread);
