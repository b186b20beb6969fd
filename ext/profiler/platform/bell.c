#include "platform/bell.h"

#include "platform/clock.h"

void bell_init(bell *self) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
#ifdef HAVE_PTHREAD_CONDATTR_SETCLOCK
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
  pthread_mutex_init(&self->lock, NULL);
  pthread_cond_init(&self->changed, &attributes);
  pthread_condattr_destroy(&attributes);
  self->rung = false;
}

void bell_ring(bell *self) {
  pthread_mutex_lock(&self->lock);
  self->rung = true;
  pthread_mutex_unlock(&self->lock);
  pthread_cond_signal(&self->changed);
}

static int wait_once(bell *self, int64_t deadline_ns) {
  if (deadline_ns == BELL_NO_DEADLINE) return pthread_cond_wait(&self->changed, &self->lock);
#ifndef HAVE_PTHREAD_CONDATTR_SETCLOCK
  deadline_ns += clock_epoch_ns() - clock_wall_ns();
#endif
  struct timespec deadline = {.tv_sec = deadline_ns / SECOND_NS, .tv_nsec = deadline_ns % SECOND_NS};
  return pthread_cond_timedwait(&self->changed, &self->lock, &deadline);
}

bool bell_wait(bell *self, int64_t deadline_ns) {
  pthread_mutex_lock(&self->lock);
  while (!self->rung && wait_once(self, deadline_ns) == 0) continue;
  bool rung = self->rung;
  self->rung = false;
  pthread_mutex_unlock(&self->lock);
  return rung;
}
