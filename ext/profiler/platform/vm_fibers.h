// What Ruby knows of a fiber that is not running, and does not tell C: its thread, its variables and why it was left.
// It may be used only while `vm_fibers_are_read`. Needs the GVL, and calls no Ruby.
#pragma once

#include "platform/vm_stack.h"

// NULL for a Fiber that is not initialized.
vm_fiber vm_fiber_of_object(VALUE fiber);
// 0 for a thread's first fiber until there is a second.
VALUE vm_fiber_object(vm_fiber fiber);
vm_thread vm_fiber_thread(vm_fiber fiber);
// Its fiber-local variable.
VALUE vm_fiber_local(vm_fiber fiber, ID key);
// Nil without one.
VALUE vm_scheduler_of(vm_thread thread);

// True before its block begins, and after it has ended.
bool vm_fiber_is_empty(vm_fiber fiber);
// Whether it is in a C method, as a fiber that was left is, with a method of `receiver` among its top `depth` frames.
// Never for an Enumerator's fiber that has yielded.
bool vm_fiber_was_left_by(vm_fiber fiber, VALUE receiver, int depth);
