// Follows each thread from fiber to fiber. It gives a new task the labels of the fiber that started it, keeps the
// sessions' fiber scopes, and tells collect/parked_fibers.h when a fiber begins and ends a wait under a scheduler.
#pragma once

#include "threads/threads.h"

// On `thread` itself, in the job: Ruby can run that between a switch and its hook. It may allocate an object.
void fibers_follow(tracked_thread *thread);
