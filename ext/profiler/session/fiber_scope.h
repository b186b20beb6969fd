// Limits a session, on its own thread, to the fiber that started it and the fibers which that one starts or resumes.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "base/table.h"
#include "threads/threads.h"

// It is zeroed for a session without that limit.
typedef struct {
  VALUE thread;
  table fibers;           // by address: whether each fiber is in the scope
  bool is_outside;        // the thread is running a fiber outside the scope
  meter_readings left_at; // the thread's meters when it left the scope
} fiber_scope;

// Runs on the thread itself, and puts its current fiber in the scope.
void fiber_scope_open(fiber_scope *self, VALUE thread);
void fiber_scope_close(fiber_scope *self);

static inline bool fiber_scope_limits(const fiber_scope *self, const tracked_thread *thread) {
  return self->thread == thread_object(thread);
}
// Call it when the thread enters a fiber for the first time. The new fiber is in the scope if the previous one was.
void fiber_scope_note_new(fiber_scope *self, vm_fiber fiber);
// Returns whether the fiber or one of its resumers is in the scope. The fiber must be running, or waiting under a
// scheduler.
bool fiber_scope_has(const fiber_scope *self, vm_fiber fiber);
// Does the same without reading the fiber, which may have been freed. So it ignores resumers.
bool fiber_scope_started(const fiber_scope *self, vm_fiber fiber);
