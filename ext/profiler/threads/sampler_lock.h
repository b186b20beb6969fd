// Ractors run in parallel, so once their threads are tracked, the GVL no longer guards the sampler. This lock then
// does. Wherever a header says "needs the GVL" of thread records, walks or sessions, it needs this lock too.
//
// Its holder must not call Ruby, allocate an object, or add or remove a hook. Each of those can wait for another Ractor
// that is waiting for the lock. Nor may it mark outside a collection: for `ObjectSpace.dump_all` and its kind, marking
// runs their code. It is recursive, and is taken before platform/gc_lock.h.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Only a thread with the main Ractor's GVL changes it. It turns it on outside any SAMPLER_LOCK, before a thread of
// another Ractor is tracked, and off once none is.
extern _Atomic bool sampler_lock_is_on;

// At load, and in a forked child, which has one Ractor.
void sampler_lock_reset(void);
void sampler_lock_acquire(void);
void sampler_lock_release(void);

static inline bool sampler_lock_enter(void) {
  bool is_on = atomic_load_explicit(&sampler_lock_is_on, memory_order_acquire);
  if (is_on) sampler_lock_acquire();
  return is_on;
}

static inline void sampler_lock_leave(const bool *held) {
  if (*held) sampler_lock_release();
}

// Holds the lock to the end of the enclosing block.
#define SAMPLER_LOCK() __attribute__((cleanup(sampler_lock_leave), unused)) bool holds_lock = sampler_lock_enter()
