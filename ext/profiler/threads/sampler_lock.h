// Ractors run in parallel, so once their threads are tracked, this lock guards the sampler in place of the GVL.
// Wherever a header says that thread records, walks or sessions need the GVL, they need this lock too.
//
// The holder must not call Ruby, allocate an object, or add or remove a hook, because each of those can wait for
// another Ractor that is waiting for the lock. It must not mark objects outside a collection either, because marking
// then runs the callbacks of methods such as `ObjectSpace.dump_all`.
// The lock is recursive, and must be taken before platform/gc_lock.h.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Only a thread with the main Ractor's GVL changes this flag. That thread sets it outside any SAMPLER_LOCK, before a
// thread of another Ractor is tracked, and clears it once none is tracked.
extern _Atomic bool sampler_lock_is_on;

// Call it at load, and in a forked child, which has only one Ractor.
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
