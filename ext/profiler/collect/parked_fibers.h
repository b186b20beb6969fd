// Samples the waits of fibers under a scheduler. Leaving a fiber stores a time stamp. Entering it again may walk its
// stack, which is still the one that waited. A cut samples the fibers that are still waiting.
//
// A waiting fiber is not marked, so an abandoned one can be collected. Its stack and labels are saved at the first
// collection or cut that finds it waiting, and the fiber is not read after that. If it is freed, its wait ends then.
// Everything here needs the main Ractor's GVL and calls no Ruby.
#pragma once

#include "session/sample.h"

typedef struct parked_fiber parked_fiber;

// Returns whether a non-blocking fiber that is not running was suspended inside a method of the scheduler.
bool parked_fibers_is_waiting(vm_fiber fiber, VALUE scheduler);

// Runs on the Fiber that is entered. Ends its wait, and returns its entry, or NULL if none was found.
parked_fiber *parked_fibers_enter(VALUE object, const tracked_thread *thread);
// Begins a wait. `entry` is the result of `parked_fibers_enter`. If that is NULL, this finds or creates the entry, and
// may allocate an object.
void parked_fibers_leave(parked_fiber *entry, vm_fiber fiber, tracked_thread *thread, int64_t now_ns);
// Returns the waiting fiber with this `vm_locks_id_of`, or NULL. It is a linear search of all waiting fibers.
const parked_fiber *parked_fibers_find(uintptr_t id);
tracked_thread *parked_fibers_thread(const parked_fiber *self);
// Returns a sample with the fiber's thread, stack and labels. The stack is valid until the next walk.
sample parked_fibers_sample(const parked_fiber *self);
// Returns whether some thread has a scheduler.
bool parked_fibers_have_scheduler(void);
