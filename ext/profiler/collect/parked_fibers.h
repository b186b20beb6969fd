// The source that samples the waits of fibers under a scheduler. Leaving a fiber takes a time stamp, and entering it
// again may walk its stack, which is still the one that waited. A cut samples those that still wait.
//
// A waiting fiber is not marked, so an abandoned one can be collected. Its stack and labels are saved at the first
// collection or cut that finds it waiting, and it is never read after that. Its wait ends when it is freed.
// Needs the GVL of the main Ractor, and calls no Ruby.
#pragma once

#include "session/sample.h"

typedef struct parked_fiber parked_fiber;

// For a non-blocking fiber that is not running: whether it was left inside a method of the scheduler.
bool parked_fibers_is_waiting(vm_fiber fiber, VALUE scheduler);

// On the Fiber that is entered. Ends its wait, and gives its entry, or NULL if it has never waited.
parked_fiber *parked_fibers_enter(VALUE object, const tracked_thread *thread);
// Begins a wait. `entry` is what `parked_fibers_enter` gave. For NULL it looks again, and may allocate an object.
void parked_fibers_leave(parked_fiber *entry, vm_fiber fiber, tracked_thread *thread, int64_t now_ns);
// The waiting fiber with this `vm_locks_id_of`, or NULL. It takes time in proportion to their number.
const parked_fiber *parked_fibers_find(uintptr_t id);
tracked_thread *parked_fibers_thread(const parked_fiber *self);
// Its thread, stack and labels. The stack lasts until the next walk.
sample parked_fibers_sample(const parked_fiber *self);
// Whether some thread has a scheduler.
bool parked_fibers_have_scheduler(void);
