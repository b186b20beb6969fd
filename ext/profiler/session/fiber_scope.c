#include "session/fiber_scope.h"

// Ruby reuses the addresses of dead fibers, so this is roughly a limit on the fibers that are alive at once.
enum { FIBER_LIMIT = 1 << 20 };

typedef struct {
  vm_fiber fiber;
  uint64_t belongs;
} entry;

void fiber_scope_open(fiber_scope *self, VALUE thread) {
  *self = (fiber_scope){.thread = thread};
  table_init(&self->fibers, sizeof(vm_fiber), sizeof(entry), FIBER_LIMIT);
  fiber_scope_note_new(self, vm_fiber_of(vm_thread_of(thread)));
}

void fiber_scope_close(fiber_scope *self) {
  table_clear(&self->fibers);
  *self = (fiber_scope){0};
}

void fiber_scope_note_new(fiber_scope *self, vm_fiber fiber) {
  const void *key = (const void *)&fiber;
  uint32_t index = self->is_outside ? table_find(&self->fibers, key) : table_intern(&self->fibers, key);
  if (index != TABLE_NONE) ((entry *)table_at(&self->fibers, index))->belongs = !self->is_outside;
}

bool fiber_scope_started(const fiber_scope *self, vm_fiber fiber) {
  uint32_t index = table_find(&self->fibers, (const void *)&fiber);
  return index != TABLE_NONE && ((entry *)table_at(&self->fibers, index))->belongs;
}

bool fiber_scope_has(const fiber_scope *self, vm_fiber fiber) {
  for (int steps = 0; fiber && steps <= RESUMER_LIMIT; steps++, fiber = vm_fiber_resumer(fiber)) {
    if (fiber_scope_started(self, fiber)) return true;
  }
  return false;
}
