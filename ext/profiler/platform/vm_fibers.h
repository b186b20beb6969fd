// Reads what Ruby's C API does not expose about a suspended fiber: its thread, its variables and why it was suspended.
// These functions may be used only while `vm_fibers_are_read` is true. They call no Ruby, and need the GVL unless
// marked otherwise.
#pragma once

#include "platform/vm_stack.h"

// Returns NULL for a Fiber that is not initialized.
vm_fiber vm_fiber_of_object(VALUE fiber);
// Returns 0 for a thread's first fiber until the thread has a second one.
VALUE vm_fiber_object(vm_fiber fiber);
vm_thread vm_fiber_thread(vm_fiber fiber);
// Returns the value of a fiber-local variable, or nil.
VALUE vm_fiber_local(vm_fiber fiber, ID key);
// Does the same for a fiber that may be running, and needs only platform/gc_lock.h. It costs a guarded read if the
// fiber has any variables. Returns Qundef if they were being changed, or if there are too many.
VALUE vm_fiber_peek_local(vm_fiber fiber, ID key);
// Returns the thread's fiber scheduler, or nil.
VALUE vm_scheduler_of(vm_thread thread);

// Returns true before the fiber's block begins, and after it has ended.
bool vm_fiber_is_empty(vm_fiber fiber);
// Returns whether the fiber's top frame is a C method, as in any suspended fiber, and one of its top `depth` frames is
// a method of `receiver`. It is always false for an Enumerator's fiber that has yielded.
bool vm_fiber_was_left_by(vm_fiber fiber, VALUE receiver, int depth);
