// Wakes one sleeping thread. A ring with nobody waiting is kept for the next wait. Not for signal handlers.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define BELL_NO_DEADLINE INT64_MAX

typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  _Atomic bool rung; // a ring that no wait has taken yet
} bell;

// Also makes a bell usable again in a forked child.
void bell_init(bell *self);
void bell_ring(bell *self);
// True if it was rung, false at the deadline, which is on the wall clock.
bool bell_wait(bell *self, int64_t deadline_ns);
