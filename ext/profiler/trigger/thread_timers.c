#include "trigger/thread_timers.h"

#ifdef HAVE_THREAD_TIMERS

#include <errno.h>
#include <signal.h>

#include "base/random.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid // older glibc has no name for it
#endif

// Each timer counts against the user's RLIMIT_SIGPENDING. Threads in later slots are sampled by the ticker alone.
enum { SLOT_LIMIT = 4096 };

typedef struct {
  bool in_use;
  bool has_timer;
  cpu_handle clock;
  timer_t timer;
} thread_timer;

static thread_timer timers[SLOT_LIMIT];
static uint32_t slot_count;
static int64_t period_ns;
static uint64_t random_state;

static bool create(cpu_handle clock, timer_t *timer) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
  event.sigev_notify_thread_id = (pid_t)cpu_handle_thread_id(clock);
  return clock != CPU_HANDLE_NONE && timer_create((clockid_t)clock, &event, timer) == 0;
}

bool thread_timers_work(void) {
  static bool have_worked;
  timer_t timer = {0};
  if (!have_worked && create(cpu_handle_own(), &timer)) have_worked = timer_delete(timer) == 0;
  return have_worked;
}

static struct timespec timespec_of(int64_t ns) {
  return (struct timespec){.tv_sec = ns / SECOND_NS, .tv_nsec = ns % SECOND_NS};
}

// The kernel looks at a CPU timer only at its own ticks. The first expiry is drawn that much early, or threads that
// live for less than a kernel tick would seldom get a signal.
static void follow_period(thread_timer *self) {
  int saved_errno = errno; // a GVL hook can run between a system call and its check
  if (period_ns > 0 && !self->has_timer) self->has_timer = create(self->clock, &self->timer);
  if (period_ns > 0 && self->has_timer) {
    int64_t first_ns = max_ns(MICROSECOND_NS, random_below(&random_state, period_ns) - clock_kernel_tick_ns());
    struct itimerspec setting = {.it_interval = timespec_of(period_ns), .it_value = timespec_of(first_ns)};
    timer_settime(self->timer, 0, &setting, NULL);
  } else if (self->has_timer) {
    timer_delete(self->timer);
    self->has_timer = false;
  }
  errno = saved_errno;
}

void thread_timers_remove(uint32_t slot) {
  if (slot >= slot_count) return;
  if (timers[slot].has_timer) timer_delete(timers[slot].timer);
  timers[slot] = (thread_timer){0};
}

void thread_timers_add(uint32_t slot, cpu_handle thread) {
  if (slot >= SLOT_LIMIT) return;
  thread_timers_remove(slot);
  if (slot >= slot_count) slot_count = slot + 1;
  timers[slot] = (thread_timer){.in_use = true, .clock = thread};
  follow_period(&timers[slot]);
}

void thread_timers_set(int64_t interval_ns) {
  period_ns = interval_ns;
  random_state += (uint64_t)clock_wall_ns();
  for (uint32_t slot = 0; slot < slot_count; slot++) {
    if (timers[slot].in_use) follow_period(&timers[slot]);
  }
}

void thread_timers_forget_parent(void) {
  period_ns = 0;
  while (slot_count > 0) timers[--slot_count] = (thread_timer){0};
}

#else

bool thread_timers_work(void) { return false; }

void thread_timers_add(uint32_t slot, cpu_handle thread) {
  (void)slot;
  (void)thread;
}

void thread_timers_remove(uint32_t slot) { (void)slot; }
void thread_timers_set(int64_t interval_ns) { (void)interval_ns; }
void thread_timers_forget_parent(void) {}

#endif
