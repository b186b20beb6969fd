// Limits a session's first thread to the fiber that started the session, and to those that it starts or resumes.
// Needs the GVL, and calls no Ruby.
#pragma once

#include "base/table.h"
#include "threads/threads.h"

// All zero for a session without that limit.
typedef struct {
  VALUE thread;
  table fibers;           // whether each belongs to it, by address
  bool is_outside;        // the thread is running another fiber
  meter_readings left_at; // the thread's meters when that began
} fiber_scope;

// On the thread, for its current fiber.
void fiber_scope_open(fiber_scope *self, VALUE thread);
void fiber_scope_close(fiber_scope *self);

static inline bool fiber_scope_limits(const fiber_scope *self, const tracked_thread *thread) {
  return self->thread == thread_object(thread);
}
// As the thread enters a fiber for the first time. It belongs where the fiber before it does.
void fiber_scope_note_new(fiber_scope *self, vm_fiber fiber);
// For a fiber that runs, or waits under a scheduler.
bool fiber_scope_has(const fiber_scope *self, vm_fiber fiber);
// The same without reading the fiber, which may be gone. So it knows nothing of resumers.
bool fiber_scope_started(const fiber_scope *self, vm_fiber fiber);
