// Wakes one sleeping thread. If nobody waits, the next wait ends at once. Not for signal handlers.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define WAKEUP_NO_DEADLINE INT64_MAX

typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  _Atomic bool woken; // one was sent, and no wait has taken it yet
} wakeup;

// Also makes it usable again in a forked child.
void wakeup_init(wakeup *self);
void wakeup_send(wakeup *self);
// True if it was woken, false at the deadline, which is on the wall clock.
bool wakeup_wait(wakeup *self, int64_t deadline_ns);
