#include "threads/sampler_lock.h"

#include <pthread.h>

_Atomic bool sampler_lock_is_on;

static pthread_mutex_t mutex;

void sampler_lock_acquire(void) { pthread_mutex_lock(&mutex); }
void sampler_lock_release(void) { pthread_mutex_unlock(&mutex); }

// A child must not inherit a table that another Ractor was changing. It has one Ractor, so it starts without the lock.
static void before_fork(void) { sampler_lock_enter(); }
static void after_fork_in_parent(void) { sampler_lock_leave(&(bool){sampler_lock_is_on}); }
static void after_fork_in_child(void) { sampler_lock_is_on = false; }

void sampler_lock_turn_on(void) {
  static bool follows_forks;
  if (sampler_lock_is_on) return;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  sampler_lock_is_on = true;
  if (!follows_forks) follows_forks = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}
