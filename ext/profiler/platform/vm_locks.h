// Finds the Mutex or Monitor that a fiber is waiting for, and the fiber that owns one. Ruby has no API for either. As
// in platform/vm_survey.h, the layout is confirmed by experiment, and until then no object is treated as a lock.
// Unless a comment says otherwise, these functions need the GVL and `vm_stacks_are_read`, and call no Ruby.
#pragma once

#include "platform/vm_layout.h"

// This allocates objects. Call it before each session, because Monitor can be loaded late.
void vm_locks_survey(void);

// The first returns the value that Ruby stores in a lock that this fiber owns. The second returns the value that is
// stored in this lock. Both return 0 if there is none.
uintptr_t vm_locks_id_of(vm_fiber fiber);
uintptr_t vm_locks_owner_of(VALUE lock);

typedef struct {
  VALUE lock;     // 0 if there is none
  bool is_asleep; // in Mutex#sleep, which is how a condition variable waits
} lock_frame;

// Finds the innermost of the fiber's top `depth` frames whose receiver is a lock.
lock_frame vm_locks_innermost(vm_fiber fiber, int depth);
// Fills in the `self` of the top frames, innermost first, and returns their number.
int vm_locks_receivers(vm_fiber fiber, VALUE *receivers, int limit);
// Returns the name by which the top frame's method was called, or 0.
ID vm_locks_top_method(vm_fiber fiber);

// The ticker may call the rest without the GVL, while it holds platform/gc_lock.h. The results may then be stale.

// Returns the top frame's `self`. Without the GVL, only compare it or pass it to the next function.
VALUE vm_locks_top_receiver(vm_fiber fiber);
// This costs a system call, because the GC may be moving the object.
bool vm_locks_peek_is_lock(VALUE object);
// Returns a hash of the top frames' program counters.
uint64_t vm_locks_place(vm_fiber fiber);

// Works only on Ruby 3.1, and may run anywhere. For each thread that waits for the main Ractor's GVL, it fills in an
// address inside that thread's struct. Returns their number.
int vm_locks_gvl_queue(uintptr_t *links, int limit);
