#include "trigger/cpu_timer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "base/random.h"
#include "trigger/thread_timers.h"

static const char *const TAKEN = "SIGPROF belongs to someone else";

static void (*listener)(void *context);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards every change below
static _Atomic bool running;
static _Atomic bool per_thread;
static const char *_Atomic refusal;
static _Atomic int64_t interval_us;
static int pauses;
static uint64_t random_state;

// This is the SIGPROF handler.
static void handle_signal(int signal, siginfo_t *info, void *context) {
  (void)signal;
  (void)info;
  int saved_errno = errno;
  if (running) listener(context);
  errno = saved_errno;
}

static bool is_ours(const struct sigaction *action) {
  return (action->sa_flags & SA_SIGINFO) && action->sa_sigaction == handle_signal;
}

static struct timeval timeval_of(int64_t us) {
  return (struct timeval){.tv_sec = us / 1000000, .tv_usec = (suseconds_t)(us % 1000000)};
}

static int64_t armed_interval_us(void) {
  struct itimerval timer = {0};
  getitimer(ITIMER_PROF, &timer);
  return (timer.it_interval.tv_sec * INT64_C(1000000)) + timer.it_interval.tv_usec;
}

// The interval as the system reports it back, which may be rounded.
static int64_t our_armed_interval_us;

// The first tick is at a random offset, or sessions shorter than the interval would never get one.
static bool arm(void) {
  if (per_thread) {
    thread_timers_set(interval_us * MICROSECOND_NS);
    return true;
  }
  struct itimerval timer = {.it_interval = timeval_of(interval_us),
                            .it_value = timeval_of(1 + random_below(&random_state, interval_us))};
  if (setitimer(ITIMER_PROF, &timer, NULL) != 0) return false;
  our_armed_interval_us = armed_interval_us();
  return true;
}

static void disarm(void) {
  if (per_thread) thread_timers_set(0);
  if (!per_thread && armed_interval_us() == our_armed_interval_us) setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

static void stop_locked(const char *reason) {
  if (running && pauses == 0) disarm();
  running = false;
  if (!refusal) refusal = reason;
}

static bool take_signal(void) {
  struct sigaction action;
  if (sigaction(SIGPROF, NULL, &action) != 0 || armed_interval_us() != 0) return false;
  if (!is_ours(&action) && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) return false;
  // SA_ONSTACK is for a thread whose own stack is nearly full. Ruby's alternate stack is too small for native unwinding
  // and for nested signals, so the process-wide timer does not use it.
  // SA_NODEFER keeps the signal unblocked in the handler. Otherwise the process-wide timer's next signal would go to a
  // sleeping thread, and interrupt its system call.
  int flags = SA_SIGINFO | SA_RESTART | (per_thread ? SA_ONSTACK : SA_NODEFER);
  action = (struct sigaction){.sa_sigaction = handle_signal, .sa_flags = flags};
  sigemptyset(&action.sa_mask);
  return sigaction(SIGPROF, &action, NULL) == 0;
}

static void check_ownership_locked(void) {
  struct sigaction action;
  if (!running || pauses > 0 || sigaction(SIGPROF, NULL, &action) != 0) return;
  if (!is_ours(&action) || (!per_thread && armed_interval_us() != our_armed_interval_us)) stop_locked(TAKEN);
}

void cpu_timer_start(int64_t interval_ns, bool whole_process) {
  // An odd number of microseconds distinguishes our timer from the round intervals that other code sets.
  int64_t wanted_us = (interval_ns / MICROSECOND_NS) | 1;
  pthread_mutex_lock(&lock);
  check_ownership_locked();
  bool wants_per_thread = !whole_process && thread_timers_work();
  if (wants_per_thread != per_thread) stop_locked(NULL);
  per_thread = wants_per_thread;
  if (!running && !refusal && !take_signal()) refusal = TAKEN;
  if (!refusal && (!running || wanted_us != interval_us)) {
    interval_us = wanted_us;
    running = true;
    if (pauses == 0 && !arm()) stop_locked("setitimer failed");
  }
  pthread_mutex_unlock(&lock);
}

void cpu_timer_give_up(const char *reason) {
  pthread_mutex_lock(&lock);
  stop_locked(reason);
  pthread_mutex_unlock(&lock);
}

void cpu_timer_stop(void) { cpu_timer_give_up(NULL); }

void cpu_timer_check_ownership(void) {
  pthread_mutex_lock(&lock);
  check_ownership_locked();
  pthread_mutex_unlock(&lock);
}

void cpu_timer_add_thread(uint32_t slot, cpu_handle thread) {
  pthread_mutex_lock(&lock);
  thread_timers_add(slot, thread);
  pthread_mutex_unlock(&lock);
}

void cpu_timer_remove_thread(uint32_t slot) {
  pthread_mutex_lock(&lock);
  thread_timers_remove(slot);
  pthread_mutex_unlock(&lock);
}

bool cpu_timer_running(void) { return running; }
int64_t cpu_timer_period_ns(void) { return max_ns(interval_us * MICROSECOND_NS, clock_kernel_tick_ns()); }
bool cpu_timer_is_per_thread(void) { return per_thread; }
const char *cpu_timer_refusal(void) { return refusal; }
void cpu_timer_try_again(void) { refusal = NULL; }

static void pause_locked(void) {
  check_ownership_locked();
  if (pauses++ == 0 && running) disarm();
}

// The handler may have been replaced during the pause, and with the default handler a tick would end the process.
static void resume_locked(void) {
  struct sigaction action;
  if (pauses == 0) return;
  if (running && sigaction(SIGPROF, NULL, &action) == 0 && !is_ours(&action)) stop_locked(TAKEN);
  if (--pauses == 0 && running) arm();
}

// Ignoring a signal discards it if it is pending.
static void discard_pending_signal(void) {
  struct sigaction action;
  if (sigaction(SIGPROF, NULL, &action) != 0 || !is_ours(&action)) return;
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
  sigaction(SIGPROF, &action, NULL);
}

void cpu_timer_pause(void) {
  pthread_mutex_lock(&lock);
  pause_locked();
  discard_pending_signal();
  pthread_mutex_unlock(&lock);
}

void cpu_timer_resume(void) {
  pthread_mutex_lock(&lock);
  resume_locked();
  pthread_mutex_unlock(&lock);
}

void cpu_timer_before_fork(void) {
  pthread_mutex_lock(&lock);
  pause_locked();
}

void cpu_timer_after_fork_in_parent(void) {
  resume_locked();
  pthread_mutex_unlock(&lock);
}

void cpu_timer_after_fork_in_child(void) {
  running = false;
  pauses = 0;
  thread_timers_forget_parent();
  pthread_mutex_unlock(&lock);
}

void cpu_timer_init(void (*on_signal)(void *context)) {
  listener = on_signal;
  random_state = (uint64_t)clock_wall_ns();
}
