#include "platform/gc_lock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "platform/clock.h"

enum { YIELDS_BEFORE_SLEEP = 64 };

static _Atomic uintptr_t owner;
static int depth;

bool gc_lock_try(void) {
  if (!atomic_compare_exchange_strong(&owner, &(uintptr_t){0}, (uintptr_t)pthread_self())) return false;
  depth = 1;
  return true;
}

// The lock is held for only microseconds, unless its holder is preempted.
bool gc_lock_acquire(void) {
  if (owner == (uintptr_t)pthread_self()) return ++depth;
  for (int tries = 0; !gc_lock_try(); tries++) {
    if (tries < YIELDS_BEFORE_SLEEP) {
      sched_yield();
    } else {
      nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND_NS}, NULL);
    }
  }
  return true;
}

void gc_lock_release(void) {
  if (--depth == 0) atomic_store_explicit(&owner, 0, memory_order_release);
}

void gc_lock_forget_parent(void) { owner = 0; }
