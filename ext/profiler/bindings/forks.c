// These are the extension's only fork handlers, so that the lock order is in one place.
// The child's handler runs inside fork, where it may reset flags and locks, but must not allocate, free or wait.
#include "bindings/bindings.h"

#include <pthread.h>

#include "attach/listener.h"
#include "collect/sampler.h"
#include "export/native_names.h"
#include "flight/watchdog.h"
#include "platform/interrupt_locks.h"
#include "threads/gvl_yield.h"
#include "threads/sampler_lock.h"
#include "trigger/cpu_timer.h"

// The sampler lock is held across fork, so that the child cannot inherit a table that another Ractor was changing.
static bool holds_sampler_lock;

static void before_fork(void) {
  watchdog_before_fork();
  native_names_before_fork();
  listener_before_fork();
  holds_sampler_lock = sampler_lock_enter();
  cpu_timer_before_fork();
}

static void after_fork_in_parent(void) {
  cpu_timer_after_fork_in_parent();
  sampler_lock_leave(&holds_sampler_lock);
  listener_after_fork_in_parent();
  native_names_after_fork();
  watchdog_after_fork_in_parent();
}

static void after_fork_in_child(void) {
  cpu_timer_after_fork_in_child();
  interrupt_locks_forget_parent();
  sampler_after_fork();
  gvl_yield_after_fork();
  watchdog_forget_parent();
  listener_after_fork_in_child();
  native_names_after_fork();
}

void forks_init(void) { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }
