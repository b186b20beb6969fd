#include "threads/sampler_lock.h"

#include <pthread.h>

_Atomic bool sampler_lock_is_on;
static pthread_mutex_t mutex;

void sampler_lock_acquire(void) { pthread_mutex_lock(&mutex); }
void sampler_lock_release(void) { pthread_mutex_unlock(&mutex); }

void sampler_lock_reset(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  sampler_lock_is_on = false;
}
