#include "collect/holders.h"

#include "platform/pools.h"
#include "platform/vm_fibers.h"
#include "platform/vm_locks.h"
#include "threads/labels.h"
#include "threads/walk.h"

static const char *const TAKES_WORK[] = {"pop", "shift", "deq", "accept", "__accept"};
enum { TAKES_WORK_COUNT = sizeof TAKES_WORK / sizeof *TAKES_WORK };
static ID takes_work_ids[TAKES_WORK_COUNT];

void holders_init(void) {
  pools_init();
  for (int at = 0; at < TAKES_WORK_COUNT; at++) takes_work_ids[at] = rb_intern(TAKES_WORK[at]);
}

static bool can_hold(const tracked_thread *thread) {
  return thread && !thread_ractor(thread) && !thread_has_exited(thread) && vm_thread_has_stack(thread_vm(thread));
}

// A fiber that has resumed another counts as part of that one's stack.
static bool runs(const tracked_thread *thread, uintptr_t id) {
  vm_fiber fiber = vm_fiber_of(thread_vm(thread));
  for (int steps = 0; fiber && steps <= RESUMER_LIMIT; steps++, fiber = vm_fiber_resumer(fiber)) {
    if (vm_locks_id_of(fiber) == id) return true;
  }
  return false;
}

// The id is only compared, since a fiber can be collected while it owns a lock.
static holder with_id(uintptr_t id) {
  if (!id) return (holder){0};
  THREADS_EACH(thread) {
    if (can_hold(thread) && runs(thread, id)) return (holder){thread, NULL};
  }
  const parked_fiber *parked = parked_fibers_find(id);
  return (holder){parked ? parked_fibers_thread(parked) : NULL, parked};
}

static holder of_owner(VALUE owner) {
  if (!RB_TYPE_P(owner, T_DATA)) return (holder){0};
  tracked_thread *thread = threads_find(owner);
  if (can_hold(thread)) return (holder){thread, NULL};
  vm_fiber fiber = vm_fibers_are_read() && RTEST(rb_obj_is_fiber(owner)) ? vm_fiber_of_object(owner) : NULL;
  return with_id(fiber ? vm_locks_id_of(fiber) : 0);
}

static int of_pool(VALUE pool, holder *found) {
  int count = 0;
  for (long at = 0; at < pools_size(pool) && count < HOLDER_LIMIT; at++) {
    found[count] = of_owner(pools_owner_at(pool, at));
    count += found[count].thread != NULL;
  }
  ID variable = pools_variable(pool);
  if (!variable) return count;
  THREADS_EACH(thread) {
    bool holds =
        count < HOLDER_LIMIT && can_hold(thread) && RTEST(rb_thread_local_aref(thread_object(thread), variable));
    if (holds) found[count++] = (holder){thread, NULL};
  }
  return count;
}

int holders_find(resource held, holder *found) {
  if (held.kind == HELD_POOL) return of_pool(held.object, found);
  *found = with_id(vm_locks_owner_of(held.object));
  return found->thread != NULL;
}

sample holders_sample(holder self) {
  if (self.parked) return parked_fibers_sample(self.parked);
  return (sample){
      .thread = self.thread, .stack = walk_other_thread(self.thread), .context = labels_of(thread_object(self.thread))};
}

bool holders_is_idle(holder self) {
  if (self.parked || !NIL_P(labels_of(thread_object(self.thread)))) return false;
  vm_fiber fiber = vm_fiber_of(thread_vm(self.thread));
  ID method = RB_TYPE_P(vm_locks_top_receiver(fiber), T_ARRAY) ? 0 : vm_locks_top_method(fiber);
  for (int at = 0; at < TAKES_WORK_COUNT; at++) {
    if (method == takes_work_ids[at]) return true;
  }
  return false;
}
