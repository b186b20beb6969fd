// Which Mutex or Monitor a fiber is waiting for, and which fiber owns one. Ruby has no API for either. As in
// platform/vm_survey.h, the layout is confirmed by experiment, and until then nothing is taken for a lock.
// Needs the GVL and `vm_stacks_are_read`, and calls no Ruby, unless marked otherwise.
#pragma once

#include "platform/vm_layout.h"

// It allocates objects. Call it again now and then, since Monitor can be loaded late.
void vm_locks_survey(void);

// What Ruby stores in a lock that this fiber owns, and what is stored in this lock. Both give 0 for none.
uintptr_t vm_locks_id_of(vm_fiber fiber);
uintptr_t vm_locks_owner_of(VALUE lock);

typedef struct {
  VALUE lock;     // 0 if there is none
  bool is_asleep; // in Mutex#sleep, which is how a condition variable waits
} lock_frame;

// The innermost method of a lock among the fiber's top `depth` frames.
lock_frame vm_locks_innermost(vm_fiber fiber, int depth);
// Fills in the `self` of the top frames, innermost first, and gives their number.
int vm_locks_receivers(vm_fiber fiber, VALUE *receivers, int limit);
// The name by which the top frame's method was called, or 0.
ID vm_locks_top_method(vm_fiber fiber);

// The rest is for the ticker, which holds platform/gc_lock.h. The answers may be stale.

// The top frame's `self`, which is only for comparing and for the next function.
VALUE vm_locks_top_receiver(vm_fiber fiber);
// It costs a system call, because the collector may be moving the object.
bool vm_locks_peek_is_lock(VALUE object);
// A hash of where in the code the top frames are.
uint64_t vm_locks_place(vm_fiber fiber);

// Ruby 3.1 only, anywhere. Fills in an address inside the struct of each thread that waits for the main Ractor's GVL,
// and gives their number.
int vm_locks_gvl_queue(uintptr_t *links, int limit);
