// Samples waits on Ruby 3.2 and later. This needs no timer, so a waiting thread costs nothing.
// The GVL hooks store time stamps. When a thread resumes, its stack is still the one that waited. A wait of an interval
// or more is always sampled, and a shorter one with a probability in proportion to its length. The CPU clock then tells
// how much of the wait was CPU time, as in a C call without the GVL, or in the kernel as it puts the thread to sleep.
#include "platform/vm.h"

#if VM_HAS_GVL_HOOKS

#include <ruby/thread.h>

#include "base/random.h"
#include "collect/noted_labels.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/job.h"
#include "platform/quick_clock.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/ticker.h"

// The hooks run at every GVL switch, where even a memory fence has a measurable cost.
#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

// A thread reads its CPU clock at most this often when it switches, which holds that cost to about 0.3%.
#define CHECK_GAP_NS (250 * MICROSECOND_NS)

struct waits_listener waits_listener;

static rb_internal_thread_event_hook_t *hook;
static bool hook_is_inherited;
// The thread that last asked for the GVL. If it is the next to ask too, nobody else holds it or waits for it.
static tracked_thread *_Atomic last_to_ask;
static tracked_thread *_Atomic holder;
static _Atomic bool resumed_lately;
static _Atomic bool ticked_lately;
static uint64_t random_state;

// The part of a wait that no meter has counted yet.
typedef struct {
  int64_t released_ns;
  int64_t ready_ns;
} stretch;

static inline wait_state *state_of(const tracked_thread *thread) { return (wait_state *)&thread->state.wait; }

static inline void check_until_suspended(const wait_state *wait, thread_meters *meters) {
  int64_t from_ns = LOAD(wait->suspended_ns);
  int64_t cpu_ns = LOAD(wait->suspended_cpu_ns);
  if (cpu_ns != CPU_UNKNOWN && from_ns > meters->checked_ns) meters_check(meters, from_ns, cpu_ns);
}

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

// While a migrating thread waits, its last native thread runs other threads, so that run delay is not its own.
static void review_delay(tracked_thread *thread) {
  if (thread_migrates(thread) && state_of(thread)->waiting) return;
  run_delay_review(thread_run_delay(thread), thread_meters_of(thread), thread_native_clock(thread));
}

// Checks the meters, and splits `waited` in the proportions in which that check split all the open waits.
static sample weigh(tracked_thread *thread, stretch waited, int64_t now_ns, int64_t cpu_clock_ns) {
  thread_meters before = *thread_meters_of(thread);
  meters_check(thread_meters_of(thread), now_ns, cpu_clock_ns);
  sample seen = {.thread = thread, .end_ns = now_ns, .is_wait = true, .exact = true};
  seen.captures = captures_take(thread_wait_captures(thread));
  seen.ns[TIME_BLOCKED] =
      share_ns(thread_meters_of(thread)->blocked_ns - before.blocked_ns, waited.released_ns, before.open_released_ns);
  seen.ns[TIME_GVL_WAIT] =
      share_ns(thread_meters_of(thread)->gvl_wait_ns - before.gvl_wait_ns, waited.ready_ns, before.open_ready_ns);
  int64_t length_ns = waited.released_ns + waited.ready_ns;
  seen.ns[TIME_RELEASED] = length_ns - seen.ns[TIME_BLOCKED] - seen.ns[TIME_GVL_WAIT];
  review_delay(thread);
  double queued = run_delay_place_in_waits(thread_run_delay(thread), thread_meters_of(thread));
  for (time_kind kind = TIME_BLOCKED; kind <= TIME_GVL_WAIT; kind++) {
    int64_t queued_ns = (int64_t)(queued * (double)seen.ns[kind]);
    seen.ns[kind] -= queued_ns;
    seen.ns[TIME_QUEUED] += queued_ns;
  }
  int64_t interval_ns = sessions_interval_ns;
  seen.ticks = (length_ns + random_below(&random_state, interval_ns)) / interval_ns;
  return seen;
}

// Picks one tick in each interval of short waits. Its offset is random, because a loop could stay in phase with a fixed
// one.
static void draw_tick(wait_state *wait) {
  int64_t interval_ns = sessions_interval_ns;
  int64_t offset_ns = random_below(&random_state, interval_ns);
  wait->until_tick_ns += min_ns(wait->after_tick_ns, interval_ns) + offset_ns;
  wait->after_tick_ns = interval_ns - offset_ns;
}

thread_meters waits_peek(tracked_thread *thread, int64_t now_ns) {
  thread_meters meters = *thread_meters_of(thread);
  if (state_of(thread)->waiting) open_stretch(state_of(thread), &meters, now_ns);
  meters_check(&meters, now_ns, threads_cpu_ns(thread));
  return meters;
}

void waits_begin(tracked_thread *thread, gvl_state gvl) {
  wait_state *wait = state_of(thread);
  if (wait->waiting) *thread_meters_of(thread) = waits_peek(thread, clock_wall_ns());
  if (wait->after_tick_ns == 0) draw_tick(wait);
  wait->suspended_ns = thread_meters_of(thread)->checked_ns;
  wait->suspended_cpu_ns = CPU_UNKNOWN;
  wait->ready_ns = gvl == GVL_WANTED ? wait->suspended_ns : 0;
  wait->waiting = gvl != GVL_HELD;
  if (gvl == GVL_HELD) holder = thread;
  if (gvl == GVL_HELD || thread_ractor(thread)) ticker_note_activity();
}

int64_t waits_check_meters(tracked_thread *thread) {
  threads_advance_clock(thread);
  if (state_of(thread)->waiting) {
    check_until_suspended(state_of(thread), thread_meters_of(thread));
  } else if (thread_is_parallel(thread)) {
    meters_check(thread_meters_of(thread), clock_wall_ns(), threads_other_cpu_ns(thread));
  } else if (thread == threads_of_this_native_thread()) {
    meters_check(thread_meters_of(thread), clock_wall_ns(), threads_own_cpu_ns(thread));
  }
  review_delay(thread);
  return 0;
}

int64_t waits_check_at_late_ticks(tracked_thread *thread) {
  waits_check_meters(thread);
  int64_t earlier_ns = state_of(thread)->stalled_at_job_ns;
  meter_readings readings = meters_read(thread_meters_of(thread));
  state_of(thread)->stalled_at_job_ns = readings.ns[TIME_STALLED] + readings.ns[TIME_PREEMPTED];
  return state_of(thread)->stalled_at_job_ns - earlier_ns;
}

int64_t waits_place_late_sleep(RB_UNUSED_VAR(tracked_thread *thread), int64_t asleep_ns) { return asleep_ns; }

static void sample_open_wait(tracked_thread *thread, int64_t now_ns, bool is_in_place) {
  stretch waited =
      state_of(thread)->waiting ? open_stretch(state_of(thread), thread_meters_of(thread), now_ns) : (stretch){0};
  sample seen = weigh(thread, waited, now_ns, threads_other_cpu_ns(thread));
  if (is_in_place) seen.stack = walk_other_thread(thread);
  seen.context = noted_labels_of(thread);
  sessions_record(&seen);
}

void waits_settle(tracked_thread *thread, int64_t now_ns) {
  if (thread_object(thread) != rb_thread_current()) {
    sample_open_wait(thread, now_ns, true);
    return;
  }
  meters_check(thread_meters_of(thread), now_ns, threads_cpu_ns(thread));
  review_delay(thread);
}

void waits_finish(tracked_thread *thread) {
  meters_check(thread_meters_of(thread), state_of(thread)->suspended_ns, thread_published_cpu_ns(thread));
}

// `holder` can be stale: an ending thread frees its record before SUSPENDED, which then cannot clear it.
tracked_thread *waits_gvl_holder(void) {
  tracked_thread *thread = holder;
  return thread && thread_object(thread) && !thread_ractor(thread) ? thread : NULL;
}

bool waits_holds_gvl(const tracked_thread *thread) { return !state_of(thread)->waiting; }
void waits_note_gvl_queue(void) {}
bool waits_wants_gvl(const tracked_thread *thread) { return state_of(thread)->ready_ns != 0; }

void waits_on_held_tick(RB_UNUSED_VAR(tracked_thread *thread), RB_UNUSED_VAR(int64_t lost_ns)) {}

waits_tick_outcome waits_on_wall_tick(const tracked_thread *running, RB_UNUSED_VAR(int64_t slot_ns)) {
  ticked_lately = true;
  bool is_busy = !running && atomic_exchange(&resumed_lately, false);
  // `subject_of` explains why the job is needed.
  return (waits_tick_outcome){is_busy, .needs_job = is_busy && !VM_NAMES_EVENT_THREADS && threads_any_unbound()};
}

// Runs in a GVL hook, on the thread itself, without the GVL. It can be called twice for one wait.
static inline void suspend(tracked_thread *thread) {
  wait_state *wait = state_of(thread);
  if (LOAD(wait->waiting)) return;
  int64_t now_ns = quick_clock_ns(&wait->clock);
  // With other Ractors, one of them may be writing the meters.
  bool check = thread_migrates(thread) || LOAD(sampler_lock_is_on) ||
               now_ns - thread_meters_of(thread)->checked_ns >= CHECK_GAP_NS;
  STORE(wait->suspended_cpu_ns, check ? threads_own_cpu_ns(thread) : CPU_UNKNOWN);
  STORE(wait->suspended_ns, now_ns);
  STORE(wait->ready_ns, 0);
  STORE(wait->waiting, true);
  if (LOAD(holder) == thread) STORE(holder, NULL);
}

// Runs in the READY hook, without the GVL. From Ruby 3.3 on, it often runs on the thread that woke this one.
static inline void ready(tracked_thread *thread) {
  bool contended = LOAD(last_to_ask) != thread;
  STORE(last_to_ask, thread);
  if (!thread) return;
  if (!LOAD(state_of(thread)->waiting) || thread_migrates(thread)) {
    if (thread == threads_of_this_native_thread()) {
      suspend(thread); // Ruby 3.2 preempts without SUSPENDED
      if (thread_migrates(thread)) threads_own_cpu_ns(thread);
    }
  }
  if (contended && !LOAD(state_of(thread)->ready_ns)) STORE(state_of(thread)->ready_ns, clock_wall_ns());
}

// Runs in the RESUMED hook. A migrating thread's CPU time is on the clock of the native thread where it last ran.
static int64_t resumed_cpu_ns(tracked_thread *thread) {
  return thread_migrates(thread) ? thread_published_cpu_ns(thread) : threads_own_cpu_ns(thread);
}

// Runs in the RESUMED hook. A short wait is scaled up to a whole interval, to stand for the short waits that were
// skipped.
__attribute__((noinline)) static void sample_wait(tracked_thread *thread, stretch waited, int64_t now_ns,
                                                  bool short_wait) {
  sample seen = weigh(thread, waited, now_ns, resumed_cpu_ns(thread));
  if (short_wait) {
    seen.exact = false;
    for (seen.ticks = 0; state_of(thread)->until_tick_ns < 0; seen.ticks++) draw_tick(state_of(thread));
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) {
      seen.ns[kind] = share_ns(seen.ticks * sessions_interval_ns, seen.ns[kind], waited.released_ns + waited.ready_ns);
    }
  }
  if (thread_session_count(thread) > 0 && !ruby_stack_check()) {
    int64_t started_ns = cpu_clock_cost_ns();
    seen.stack = walk_current_thread(thread);
    seen.context = labels_of(thread_object(thread));
    sessions_record(&seen);
    sessions_note_sampling(cpu_clock_cost_ns() - started_ns, 1);
  } else {
    captures_release(seen.captures);
  }
  STORE(ticked_lately, true);
}

// Runs in the RESUMED hook or the job, on the thread itself, with the GVL. The hook holds the lock of Ruby's scheduler,
// so this must not allocate an object.
static inline void resume(tracked_thread *thread) {
  wait_state *wait = state_of(thread);
  if (LOAD(wait->waiting)) {
    int64_t now_ns = quick_clock_ns(&wait->clock);
    stretch waited = open_stretch(wait, thread_meters_of(thread), now_ns);
    int64_t length_ns = waited.released_ns + waited.ready_ns;
    bool short_wait = length_ns < LOAD(sessions_interval_ns);
    if (short_wait) wait->until_tick_ns -= length_ns;
    if (!short_wait || wait->until_tick_ns < 0 || LOAD(*thread_wait_captures(thread))) {
      sample_wait(thread, waited, now_ns, short_wait);
    } else if (thread_migrates(thread) || now_ns - thread_meters_of(thread)->checked_ns >= CHECK_GAP_NS) {
      meters_check(thread_meters_of(thread), now_ns, resumed_cpu_ns(thread));
    }
    STORE(wait->waiting, false);
  }
  if (thread_migrates(thread) || !thread_is_bound(thread)) threads_bind(thread);
  if (thread_migrates(thread)) {
    run_delay_restart(thread_run_delay(thread), thread_meters_of(thread), thread_native_clock(thread));
  }
  if (!thread_ractor(thread)) STORE(holder, thread);
  if (!LOAD(resumed_lately)) STORE(resumed_lately, true);
  ticker_note_activity();
  // Another thread may have run the job that was meant for this one.
  if (LOAD(thread->state.late_signals.total_ns) || LOAD(thread->state.late_wall_ticks.total_ns)) job_request();
  if (!LOAD(ticked_lately)) return;
  STORE(ticked_lately, false);
  waits_listener.on_resume();
}

static inline tracked_thread *find(VALUE subject) {
  tracked_thread *found = LOAD(last_to_ask);
  if (found && thread_object(found) == subject) return found;
  found = threads_of_this_native_thread();
  return found && thread_object(found) == subject ? found : threads_find(subject);
}

static inline tracked_thread *subject_of(rb_event_flag_t event, VALUE named) {
  if (VM_NAMES_EVENT_THREADS) return find(named);
  tracked_thread *thread = threads_of_this_native_thread();
  if (thread && !thread_has_exited(thread)) return thread;
  if (event == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED || !threads_any_unbound()) return NULL;
  thread = threads_unbound_on_this_native_thread();
  if (!thread && event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
    // The thread's clock may be unknown. The ticker then requests the job, which finds out which thread this is.
    STORE(resumed_lately, true);
    ticker_note_activity();
  }
  return thread;
}

static void on_resumed(VALUE named) {
  SAMPLER_LOCK();
  tracked_thread *thread = LOAD(sessions_active) ? subject_of(RUBY_INTERNAL_THREAD_EVENT_RESUMED, named) : NULL;
  if (!thread && threads_share_native_threads()) threads_take_over_native_thread();
  if (!thread || !SAMPLER_LOCK_GUARDS(thread)) return;
  if (vm_has_loose_barrier()) {
    job_request(); // see waits_on_job
  } else {
    resume(thread);
  }
}

// A thread of the main Ractor has usually lost its record by now, and its native thread may point to another thread's
// record.
static void on_exited(VALUE named) {
  tracked_thread *thread = VM_NAMES_EVENT_THREADS && LOAD(sampler_lock_is_on) ? find(named) : NULL;
  if (!thread || !thread_ractor(thread)) {
    thread = threads_of_this_native_thread();
    if (!thread || thread_has_exited(thread) || (thread_migrates(thread) && state_of(thread)->waiting)) return;
  }
  suspend(thread);
  threads_note_exit(thread);
}

static void on_gvl_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
  (void)unused;
  if (!LOAD(sessions_active)) return;
  VALUE named = VM_EVENT_THREAD(data);
  if (event == RUBY_INTERNAL_THREAD_EVENT_READY) {
    ready(subject_of(event, named));
  } else if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
    on_resumed(named);
  } else if (event == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED) {
    tracked_thread *thread = subject_of(event, named);
    if (thread) suspend(thread);
    if (thread && thread_migrates(thread)) job_request(); // see waits_on_job
  } else if (event == RUBY_INTERNAL_THREAD_EVENT_EXITED) {
    on_exited(named);
  } else {
    waits_listener.on_started(named);
  }
}

// Ruby fires no RESUMED for a wait that was over before the thread released the GVL, which is common for M:N threads.
// On Rubies where RESUMED can run during a collection, the hook also leaves the wait to the job.
void waits_on_job(tracked_thread *thread, bool just_bound) {
  if (!state_of(thread)->waiting) return;
  if (just_bound && !VM_NAMES_EVENT_THREADS) {
    // The thread resumed some time ago, before the hook could identify it, and may have moved on.
    sample_open_wait(thread, clock_wall_ns(), vm_stacks_are_read());
    waits_begin(thread, GVL_HELD);
  } else {
    resume(thread);
  }
}

static void start(const session *added) {
  if (added->next) return;
  random_state += (uint64_t)clock_wall_ns();
  holder = last_to_ask = NULL;
  rb_event_flag_t events = RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED |
                           RUBY_INTERNAL_THREAD_EVENT_SUSPENDED | RUBY_INTERNAL_THREAD_EVENT_EXITED;
  if (VM_NAMES_EVENT_THREADS) events |= RUBY_INTERNAL_THREAD_EVENT_STARTED;
  if (!hook) hook = rb_internal_thread_add_event_hook(on_gvl_event, events, NULL);
}

static void stop(RB_UNUSED_VAR(const session *removed)) {
  if (sessions_first() || !hook || hook_is_inherited) return;
  rb_internal_thread_remove_event_hook(hook);
  hook = NULL;
}

// A thread that was inside a hook at the fork holds Ruby's lock on the hooks for ever, so the child never removes ours.
static void after_fork(void) { hook_is_inherited = hook != NULL; }

const source waits_source = {.start = start, .stop = stop, .after_fork = after_fork};

#endif
