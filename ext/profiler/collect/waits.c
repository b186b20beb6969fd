#include "collect/waits.h"

#include <ruby/thread.h>

#include "base/random.h"
#include "platform/job.h"
#include "platform/vm.h"
#include "session/sessions.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/ticker.h"

// The hooks run at every GVL switch, where even a fence shows.
#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

// A thread reads its CPU clock at most this often when it switches, which holds that cost to about 0.3%.
#define CHECK_GAP_NS (250 * MICROSECOND_NS)

static tracked_thread *_Atomic holder;
static _Atomic bool resumed_lately;
static _Atomic bool exits;
static uint64_t random_state;

// The stretch of a wait that no meter has counted yet.
typedef struct {
  int64_t released_ns;
  int64_t ready_ns;
} stretch;

static inline void check_until_suspended(const wait_state *wait, thread_meters *meters) {
  int64_t from_ns = LOAD(wait->suspended_ns);
  int64_t cpu_ns = LOAD(wait->suspended_cpu_ns);
  if (cpu_ns != CPU_UNKNOWN && from_ns > meters->checked_ns) meters_check(meters, from_ns, cpu_ns);
}

void waits_check_until_suspended(tracked_thread *thread) { check_until_suspended(&thread->wait, &thread->meters); }

static inline stretch open_stretch(const wait_state *wait, thread_meters *meters, int64_t now_ns) {
  check_until_suspended(wait, meters);
  int64_t from_ns = min_ns(now_ns, max_ns(LOAD(wait->suspended_ns), meters->checked_ns));
  int64_t ready_at_ns = LOAD(wait->ready_ns);
  int64_t ready_ns = ready_at_ns ? max_ns(0, now_ns - max_ns(ready_at_ns, from_ns)) : 0;
  stretch waited = {.released_ns = now_ns - from_ns - ready_ns, .ready_ns = ready_ns};
  meters->open_released_ns += waited.released_ns;
  meters->open_ready_ns += waited.ready_ns;
  return waited;
}

// Checks the meters, and splits the stretch as that check split all the open waits.
static sample weigh(tracked_thread *thread, stretch waited, int64_t now_ns, int64_t cpu_clock_ns) {
  thread_meters before = thread->meters;
  meters_check(&thread->meters, now_ns, cpu_clock_ns);
  sample seen = {.thread = thread, .end_ns = now_ns, .is_wait = true, .exact = true};
  seen.captures = captures_take(&thread->wait.captures);
  seen.ns[TIME_BLOCKED] =
      share_ns(thread->meters.blocked_ns - before.blocked_ns, waited.released_ns, before.open_released_ns);
  seen.ns[TIME_GVL_WAIT] =
      share_ns(thread->meters.gvl_wait_ns - before.gvl_wait_ns, waited.ready_ns, before.open_ready_ns);
  int64_t length_ns = waited.released_ns + waited.ready_ns;
  seen.ns[TIME_RELEASED] = length_ns - seen.ns[TIME_BLOCKED] - seen.ns[TIME_GVL_WAIT];
  run_delay_review(&thread->run_delay, &thread->meters, thread->native_clock);
  double queued = run_delay_place_in_waits(&thread->run_delay, &thread->meters);
  for (time_kind kind = TIME_BLOCKED; kind <= TIME_GVL_WAIT; kind++) {
    int64_t queued_ns = (int64_t)(queued * (double)seen.ns[kind]);
    seen.ns[kind] -= queued_ns;
    seen.ns[TIME_QUEUED] += queued_ns;
  }
  int64_t interval_ns = sessions_interval_ns;
  seen.ticks = (length_ns + random_below(&random_state, interval_ns)) / interval_ns;
  return seen;
}

// One tick in each interval of short waits, at a random offset: a loop can keep step with a fixed grid.
static void draw_tick(wait_state *wait) {
  int64_t interval_ns = sessions_interval_ns;
  int64_t offset_ns = random_below(&random_state, interval_ns);
  wait->until_tick_ns += min_ns(wait->after_tick_ns, interval_ns) + offset_ns;
  wait->after_tick_ns = interval_ns - offset_ns;
}

void waits_begin_running(tracked_thread *thread) {
  if (!VM_HAS_GVL_HOOKS) return;
  if (thread->wait.waiting) {
    waits_peek(thread, &thread->meters, clock_wall_ns());
    thread->wait.waiting = false;
  } else if (thread->wait.after_tick_ns == 0) {
    draw_tick(&thread->wait);
  }
  holder = thread;
  ticker_note_activity();
}

void waits_begin_waiting(tracked_thread *thread, bool wants_gvl) {
  if (!VM_HAS_GVL_HOOKS) return;
  draw_tick(&thread->wait);
  thread->wait.suspended_ns = thread->meters.checked_ns;
  thread->wait.suspended_cpu_ns = CPU_UNKNOWN;
  thread->wait.ready_ns = wants_gvl ? thread->meters.checked_ns : 0;
  thread->wait.waiting = true;
}

void waits_end_running(const tracked_thread *thread) {
  if (holder == thread) holder = NULL;
}

void waits_peek(const tracked_thread *thread, thread_meters *meters, int64_t now_ns) {
  if (thread->wait.waiting) open_stretch(&thread->wait, meters, now_ns);
  meters_check(meters, now_ns, threads_other_cpu_ns(thread));
}

void waits_settle(tracked_thread *thread, int64_t now_ns) {
  stretch waited = thread->wait.waiting ? open_stretch(&thread->wait, &thread->meters, now_ns) : (stretch){0};
  sample seen = weigh(thread, waited, now_ns, threads_other_cpu_ns(thread));
  seen.stack = walk_other_thread(thread);
  seen.context = labels_of(thread->thread);
  sessions_record(&seen);
}

void waits_finish(tracked_thread *thread) {
  meters_check(&thread->meters, thread->wait.suspended_ns, thread->published_cpu_ns);
}

bool waits_take_exits(void) { return atomic_exchange(&exits, false); }
tracked_thread *waits_gvl_holder(void) { return holder; }
bool waits_take_activity(void) { return atomic_exchange(&resumed_lately, false); }

#if VM_HAS_GVL_HOOKS

static rb_internal_thread_event_hook_t *hook;
static bool hook_is_inherited;
static void (*resume_listener)(void);
static void (*sample_listener)(void);
// The thread that last asked for the GVL. If it is the next to ask too, nobody else holds it or waits for it.
static tracked_thread *_Atomic last_to_ask;

// GVL hook, on the thread itself, without the GVL. It can repeat.
static inline void suspend(tracked_thread *thread) {
  wait_state *wait = &thread->wait;
  if (LOAD(wait->waiting)) return;
  int64_t now_ns = quick_clock_ns(&wait->clock);
  bool check = thread->migrates || now_ns - thread->meters.checked_ns >= CHECK_GAP_NS;
  STORE(wait->suspended_cpu_ns, check ? threads_own_cpu_ns(thread) : CPU_UNKNOWN);
  STORE(wait->suspended_ns, now_ns);
  STORE(wait->ready_ns, 0);
  STORE(wait->waiting, true);
  if (LOAD(holder) == thread) STORE(holder, NULL);
}

// GVL hook, without the GVL; from Ruby 3.3 on, often on the thread that woke this one.
static inline void ready(tracked_thread *thread) {
  bool contended = LOAD(last_to_ask) != thread;
  STORE(last_to_ask, thread);
  if (!thread) return;
  if (!LOAD(thread->wait.waiting) || thread->migrates) {
    if (thread == threads_of_this_native_thread()) {
      suspend(thread); // Ruby 3.2 preempts without SUSPENDED
      if (thread->migrates) threads_own_cpu_ns(thread);
    }
  }
  if (contended && !LOAD(thread->wait.ready_ns)) STORE(thread->wait.ready_ns, clock_wall_ns());
}

// GVL hook, on the thread itself, concurrent with other threads and the garbage collector.
static void exited(tracked_thread *thread) {
  suspend(thread);
  threads_own_cpu_ns(thread);
  thread->wait.exited = true;
  exits = true;
}

// RESUMED hook. A migrating thread burnt its CPU on the native thread where it last ran.
static int64_t resumed_cpu_ns(tracked_thread *thread) {
  return thread->migrates ? thread->published_cpu_ns : threads_own_cpu_ns(thread);
}

// RESUMED hook. A short wait stands for all those that drew no tick.
__attribute__((noinline)) static void sample_wait(tracked_thread *thread, stretch waited, int64_t now_ns,
                                                  bool short_wait) {
  sample seen = weigh(thread, waited, now_ns, resumed_cpu_ns(thread));
  if (short_wait) {
    seen.exact = false;
    for (seen.ticks = 0; thread->wait.until_tick_ns < 0; seen.ticks++) draw_tick(&thread->wait);
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) {
      seen.ns[kind] = share_ns(seen.ticks * sessions_interval_ns, seen.ns[kind], waited.released_ns + waited.ready_ns);
    }
  }
  if (thread->watchers > 0 && !ruby_stack_check()) {
    int64_t started_ns = cpu_clock_cost_ns();
    seen.stack = walk_current_thread(thread);
    seen.context = labels_of(thread->thread);
    sessions_record(&seen);
    sessions_note_sampling(cpu_clock_cost_ns() - started_ns, 1);
  } else {
    captures_release(seen.captures);
  }
  sample_listener();
}

// GVL hook, on the thread itself, with the GVL and under the scheduler's lock: no Ruby allocation.
static inline void resume(tracked_thread *thread) {
  wait_state *wait = &thread->wait;
  resume_listener();
  if (LOAD(wait->waiting)) {
    int64_t now_ns = quick_clock_ns(&wait->clock);
    stretch waited = open_stretch(wait, &thread->meters, now_ns);
    int64_t length_ns = waited.released_ns + waited.ready_ns;
    bool short_wait = length_ns < LOAD(sessions_interval_ns);
    if (short_wait) wait->until_tick_ns -= length_ns;
    if (!short_wait || wait->until_tick_ns < 0 || LOAD(wait->captures)) {
      sample_wait(thread, waited, now_ns, short_wait);
    } else if (thread->migrates || now_ns - thread->meters.checked_ns >= CHECK_GAP_NS) {
      meters_check(&thread->meters, now_ns, resumed_cpu_ns(thread));
    }
    thread->seen_stack = Qnil;
    STORE(wait->waiting, false);
  }
  if (thread->migrates || !LOAD(thread->bound)) threads_bind(thread);
  STORE(holder, thread);
  if (!LOAD(resumed_lately)) STORE(resumed_lately, true);
  ticker_note_activity();
  // Another thread may have run the job that was meant for this one.
  if (LOAD(thread->signalled.total_ns) || LOAD(thread->watched.total_ns)) job_request();
}

static inline tracked_thread *subject_of(rb_event_flag_t event, const rb_internal_thread_event_data_t *data) {
#if VM_WALKS_OTHER_THREADS
  (void)event;
  tracked_thread *found = LOAD(last_to_ask);
  if (found && LOAD(found->thread) == data->thread) return found;
  found = threads_of_this_native_thread();
  return found && LOAD(found->thread) == data->thread ? found : threads_find(data->thread);
#else
  // Ruby 3.2 names no thread, and calls each hook on the thread that it is about.
  (void)data;
  tracked_thread *thread = threads_of_this_native_thread();
  if (thread && !LOAD(thread->wait.exited)) return thread;
  if (event == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED || !threads_any_unbound()) return NULL;
  thread = threads_unbound_on_this_native_thread();
  if (!thread && event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
    // Its clock may be unknown. Then the ticker has the job find out who this is.
    STORE(resumed_lately, true);
    ticker_note_activity();
  }
  return thread;
#endif
}

static void on_gvl_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
  (void)unused;
  if (!LOAD(sessions_active)) return;
  bool is_exit = event == RUBY_INTERNAL_THREAD_EVENT_EXITED;
  tracked_thread *thread = is_exit ? threads_of_this_native_thread() : subject_of(event, data);
  if (event == RUBY_INTERNAL_THREAD_EVENT_READY) {
    ready(thread);
  } else if (!thread) {
    return;
  } else if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
    if (vm_resumes_during_gc()) {
      job_request(); // see waits_end_unannounced
    } else {
      resume(thread);
    }
  } else if (!is_exit) {
    suspend(thread);
    if (thread->migrates) job_request(); // see waits_end_unannounced
  } else if (!thread->wait.exited && (!thread->migrates || !thread->wait.waiting)) {
    exited(thread);
  }
}

void waits_end_unannounced(tracked_thread *thread) {
  if (thread->wait.waiting) resume(thread);
}

void waits_start(void (*on_resume)(void), void (*on_sampled)(void)) {
  resume_listener = on_resume;
  sample_listener = on_sampled;
  random_state += (uint64_t)clock_wall_ns();
  holder = last_to_ask = NULL;
  if (hook) return;
  rb_event_flag_t events = RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED |
                           RUBY_INTERNAL_THREAD_EVENT_SUSPENDED | RUBY_INTERNAL_THREAD_EVENT_EXITED;
  hook = rb_internal_thread_add_event_hook(on_gvl_event, events, NULL);
}

void waits_stop(void) {
  if (!hook || hook_is_inherited) return;
  rb_internal_thread_remove_event_hook(hook);
  hook = NULL;
}

// A thread that was inside a hook at the fork holds the hooks' lock for ever, so the child leaves them as they are.
void waits_forget_parent(void) { hook_is_inherited = hook != NULL; }

#else

void waits_end_unannounced(tracked_thread *thread) { (void)thread; }
void waits_start(void (*on_resume)(void), void (*on_sampled)(void)) {
  (void)on_resume;
  (void)on_sampled;
}
void waits_stop(void) {}
void waits_forget_parent(void) {}

#endif
