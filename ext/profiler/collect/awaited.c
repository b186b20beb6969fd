#include "collect/awaited.h"

#include "platform/pools.h"
#include "platform/vm_locks.h"

// A scheduler's own frames lie between a lock's method and the switch to another fiber.
enum { SCHEDULER_DEPTH = 12 };

static awaited_entry entries[AWAITED_LIMIT];
static _Atomic uint32_t fiber_count;

// A fiber that is inside a lock's method without owning the lock is waiting for it.
static resource awaited_by(vm_fiber fiber, int depth) {
  lock_frame found = vm_locks_innermost(fiber, depth);
  if (!found.lock) return (resource){0};
  if (!found.is_asleep) {
    return vm_locks_owner_of(found.lock) == vm_locks_id_of(fiber) ? (resource){0} : (resource){found.lock, HELD_LOCK};
  }
  VALUE pool = pools_awaited_by(fiber);
  return (resource){pool, pool ? HELD_POOL : HELD_NOTHING};
}

resource awaited_by_thread(vm_fiber fiber) { return awaited_by(fiber, 1); }

awaited_entry *awaited_add_fiber(vm_fiber fiber) {
  resource wanted = awaited_by(fiber, SCHEDULER_DEPTH);
  if (wanted.kind == HELD_NOTHING) return NULL;
  awaited_entry *found = NULL;
  for (awaited_entry *each = entries; each < entries + AWAITED_LIMIT; each++) {
    if (each->fibers == 0 && !found) found = each;
    if (each->fibers == 0 || each->wanted.object != wanted.object) continue;
    found = each;
    break;
  }
  if (!found) return NULL;
  *found = (awaited_entry){wanted, found->fibers + 1};
  fiber_count++;
  return found;
}

void awaited_remove_fiber(awaited_entry *entry) {
  if (!entry) return;
  entry->fibers--;
  fiber_count--;
}

const awaited_entry *awaited_entries(void) { return entries; }
uint32_t awaited_fiber_count(void) { return fiber_count; }

void awaited_mark(void) {
  for (int at = 0; at < AWAITED_LIMIT; at++) {
    if (entries[at].fibers > 0) rb_gc_mark(entries[at].wanted.object);
  }
}
