#include "platform/wakeup.h"

#include "platform/clock.h"

void wakeup_init(wakeup *self) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
#ifdef HAVE_PTHREAD_CONDATTR_SETCLOCK
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
  pthread_mutex_init(&self->lock, NULL);
  pthread_cond_init(&self->changed, &attributes);
  pthread_condattr_destroy(&attributes);
  self->woken = false;
}

void wakeup_send(wakeup *self) {
  pthread_mutex_lock(&self->lock);
  self->woken = true;
  pthread_mutex_unlock(&self->lock);
  pthread_cond_signal(&self->changed);
}

static int wait_once(wakeup *self, int64_t deadline_ns) {
  if (deadline_ns == WAKEUP_NO_DEADLINE) return pthread_cond_wait(&self->changed, &self->lock);
#ifndef HAVE_PTHREAD_CONDATTR_SETCLOCK
  deadline_ns += clock_epoch_ns() - clock_wall_ns();
#endif
  struct timespec deadline = {.tv_sec = deadline_ns / SECOND_NS, .tv_nsec = deadline_ns % SECOND_NS};
  return pthread_cond_timedwait(&self->changed, &self->lock, &deadline);
}

bool wakeup_wait(wakeup *self, int64_t deadline_ns) {
  pthread_mutex_lock(&self->lock);
  while (!self->woken && wait_once(self, deadline_ns) == 0) continue;
  bool woken = self->woken;
  self->woken = false;
  pthread_mutex_unlock(&self->lock);
  return woken;
}
