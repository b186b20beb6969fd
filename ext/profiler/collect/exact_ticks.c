#include "collect/exact_ticks.h"

#include "collect/cpu_samples.h"
#include "collect/gc_time.h"
#include "collect/native_ticks.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/job.h"
#include "platform/peek.h"
#include "platform/scheduler.h"
#include "platform/vm.h"
#include "platform/vm_fibers.h"
#include "platform/vm_ractors.h"
#include "platform/vm_survey.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/cpu_timer.h"

// More than the ticker itself takes from a thread whose core it shares.
#define SLACK_NS (100 * MICROSECOND_NS)
// C stacks are large, so they wait for fewer ticks than Ruby's do.
enum { CAPTURES_BEFORE_JOB = 256 };
// A crowded core can withhold SIGPROF. After this many intervals without one, we stop counting on it.
enum { SIGNAL_PATIENCE_INTERVALS = 32 };
// Ractors that share a reading only cost each other a look at the scheduler's state.
enum { READING_COUNT = 64 };

// The labels of one of a thread's fibers, for snapshots that are drained after that fiber has been left.
typedef struct {
  VALUE context;
  _Atomic vm_fiber fiber;
} fiber_labels;

static size_t state_offset;
static bool is_possible;
// These are guarded by the snapshots' lock, and count since the last drain.
static int64_t copying_ns;
static int64_t tick_count;
static int capture_count;
static int64_t last_signal_ns;

static fiber_labels *noted(const tracked_thread *thread) { return thread_state_at(thread, state_offset); }

static bool needs_job(const tracked_thread *thread, vm_fiber fiber) {
  if (!vm_stack_has_seen_jit() || snapshots_half_full() || capture_count >= CAPTURES_BEFORE_JOB) return true;
  if (waits_need_observer && threads_count() > 1) return true; // the observer interrupts the thread anyway
  // Under a JIT, Ruby can skip the FIBER_SWITCH hook. The job then notes the new fiber's labels.
  if (fiber != noted(thread)->fiber || !thread_is_bound(thread)) return true;
  return helper_threads_parked() && !thread_ractor(thread);
}

// Signal handler, or ticker. `context` is NULL on the ticker.
static bool take(tracked_thread *thread, tick_weights weights, const void *context) {
  int64_t now_ns = clock_wall_ns();
  // Ruby answers a stack overflow by jumping out of the handler, which would leave the lock held.
  bool may_overflow = context && !cpu_timer_is_per_thread() && !peek_stack_has_room();
  if (may_overflow || cpu_samples_resting(now_ns) || !snapshots_try_lock()) {
    sessions_skipped_ticks++;
    return true;
  }
  int64_t started_ns = cpu_clock_cost_ns();
  snapshot *taken = snapshots_take(thread, context ? STACK_INTERRUPTED : STACK_RUNNING, objects_gc_phase(), now_ns);
  copying_ns += cpu_clock_cost_ns() - started_ns;
  if (taken) {
    taken->weights.signal_ns += weights.signal_ns;
    taken->weights.ticker_ns += weights.ticker_ns;
    taken->weights.stopped_ns += weights.stopped_ns;
    taken->weights.stalled_ns += weights.stalled_ns;
    tick_count++;
    if (context) last_signal_ns = now_ns;
    if (context && taken->phase == GC_NONE) capture_count += native_ticks_capture(thread, &taken->captures, context);
  }
  bool wants_job = taken && !thread_ractor(thread) && needs_job(thread, taken->fiber);
  snapshots_unlock();
  if (!taken) sessions_inexact_ticks++;
  if (wants_job) job_request();
  return taken != NULL;
}

bool exact_ticks_on_signal(tracked_thread *thread, const void *context) {
  return take(thread, (tick_weights){.signal_ns = sessions_interval_ns}, context);
}

// The ticker's last reading of the CPU clock of a thread that held the GVL.
typedef struct {
  cpu_handle clock;
  int64_t at_ns;
  int64_t cpu_ns;
} cpu_reading;

// A clock that moves between two readings means a thread on another core. If it stands still, the thread is asleep in a
// C call, or waits for a core, perhaps for the very one that the ticker took.
bool exact_ticks_on_wall_tick(tracked_thread *thread, int64_t slot_ns) {
  static cpu_reading readings[READING_COUNT];
  cpu_reading *reading = &readings[thread_ractor(thread) % READING_COUNT];
  cpu_reading last = *reading;
  cpu_reading now = {.clock = thread_native_clock(thread), .at_ns = clock_wall_ns()};
  now.cpu_ns = cpu_handle_probe_ns(now.clock);
  if (now.cpu_ns == CPU_UNKNOWN) return false;
  bool moves = cpu_handle_probe_ns(now.clock) > now.cpu_ns;
  int64_t elapsed_ns = now.at_ns - last.at_ns;
  bool follows = last.clock == now.clock && elapsed_ns < slot_ns + (2 * sessions_interval_ns);
  int64_t burnt_ns = follows ? now.cpu_ns - last.cpu_ns : CPU_UNKNOWN;
  *reading = now;

  bool has_run_throughout = follows && 4 * burnt_ns > 3 * elapsed_ns && burnt_ns > elapsed_ns - SLACK_NS;
  scheduler_state state = moves || has_run_throughout ? SCHEDULER_RUNNABLE : scheduler_state_of(now.clock);
  if (state == SCHEDULER_UNKNOWN) return false;
  if (follows && state == SCHEDULER_RUNNABLE) waits_note_time_off_core(thread, max_ns(0, elapsed_ns - burnt_ns));
  if (state == SCHEDULER_ASLEEP) return take(thread, (tick_weights){.stalled_ns = slot_ns}, NULL);
  // A thread that has had no core since the last tick has no new CPU time to place.
  if (burnt_ns == 0) return true;
  int64_t weight_ns = min_ns(slot_ns, max_ns(sessions_interval_ns, burnt_ns));
  return take(thread, (tick_weights){.ticker_ns = weight_ns, .stopped_ns = moves ? 0 : weight_ns}, NULL);
}

static bool is_in_live_ractor(const tracked_thread *thread) {
  return thread_ractor(thread) && !thread_has_exited(thread);
}

bool exact_ticks_sample_ractors(int64_t slot_ns) {
  bool any_runs = false;
  THREADS_EACH(thread) {
    if (!is_in_live_ractor(thread) || waits_gvl_state(thread) != GVL_HELD) continue;
    exact_ticks_on_wall_tick(thread, slot_ns);
    any_runs = true;
  }
  return any_runs;
}

// A wait can end without a RESUMED hook, which leaves that to the job. But all Ractors share one request for the job,
// and another may have taken it. So a thread that seems to wait, and yet has passed a safepoint, is asked again.
bool exact_ticks_request_ractor_jobs(void) {
  if (!snapshots_try_lock()) return true;
  bool any_asked = false;
  THREADS_EACH(thread) {
    vm_thread subject = thread_vm(thread);
    if (!subject || !is_in_live_ractor(thread)) continue;
    bool runs = waits_gvl_state(thread) == GVL_HELD;
    if (runs ? !needs_job(thread, vm_fiber_of(subject)) : vm_ractors_job_awaits(subject)) continue;
    vm_ractors_request_job(subject);
    any_asked = true;
  }
  snapshots_unlock();
  return any_asked;
}

static bool can_read_fiber(const tracked_thread *thread, vm_fiber fiber) {
  return fiber == vm_fiber_of(thread_vm(thread)) && !thread_is_parallel(thread);
}

static VALUE labels_in(const tracked_thread *thread, vm_fiber fiber) {
  if (can_read_fiber(thread, fiber)) return labels_of(thread_object(thread));
  return fiber == noted(thread)->fiber ? noted(thread)->context : Qnil;
}

VALUE exact_ticks_labels_of(const tracked_thread *thread) {
  if (!thread_is_parallel(thread)) return labels_of(thread_object(thread));
  return snapshots_are_on() ? labels_in(thread, vm_fiber_of(thread_vm(thread))) : Qnil;
}

static sample weigh(const snapshot *taken) {
  sample seen = cpu_samples_weigh(taken->thread, taken->weights, taken->phase);
  seen.end_ns = taken->at_ns;
  return seen;
}

static bool belongs_to(const snapshot *taken, const tracked_thread *thread) {
  return taken->thread == thread && taken->vm_thread == thread_vm(thread);
}

static void record(snapshot *taken, sample *seen) {
  seen->stack = snapshots_stack_of(taken);
  seen->context = labels_in(taken->thread, taken->fiber);
  if (seen->stack.depth < 0) {
    sessions_inexact_ticks++;
    seen->stack = can_read_fiber(taken->thread, taken->fiber) ? walk_other_thread(taken->thread) : (stack){0};
  }
  seen->captures = captures_take(&taken->captures);
  sessions_record(seen);
}

// On a crowded machine the scheduler mostly stops a thread inside certain system calls, so ticks that find it without a
// core overcount those calls. They are dropped while SIGPROF supplies unbiased ones.
static void drop_stopped(snapshot *taken) {
  bool has_signals = cpu_samples_use_signals(taken->thread) &&
                     taken->at_ns - last_signal_ns < SIGNAL_PATIENCE_INTERVALS * sessions_interval_ns;
  if (has_signals && run_delay_is_crowded(taken->at_ns)) taken->weights.ticker_ns -= taken->weights.stopped_ns;
}

// Takes the snapshots from `first` on that are of the same thread.
static void drain_thread(uint32_t first) {
  tracked_thread *thread = snapshots_at(first)->thread;
  cpu_samples_advance_clock(thread);
  waits_check_meters(thread);
  int64_t later_ns[TIME_KIND_COUNT] = {0};
  int64_t gc_ns = 0;
  for (uint32_t index = first; index < snapshots_count(); index++) {
    snapshot *taken = snapshots_at(index);
    if (!belongs_to(taken, thread)) continue;
    gc_ns += weigh(taken).ns[TIME_GC];
    drop_stopped(taken);
    sample seen = weigh(taken);
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) later_ns[kind] += seen.ns[kind];
  }
  gc_time_claim(thread, gc_ns);
  for (uint32_t index = first; index < snapshots_count(); index++) {
    snapshot *taken = snapshots_at(index);
    if (!belongs_to(taken, thread)) continue;
    sample seen = weigh(taken);
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) seen.later_ns[kind] = later_ns[kind] -= seen.ns[kind];
    if (thread_session_count(thread) > 0) record(taken, &seen);
    taken->thread = NULL;
  }
}

// Needs the lock, and releases it. Near the end of the machine stack it drops the snapshots, since an overflow would
// leave the lock held.
static void drain(void) {
  int64_t started_ns = cpu_clock_cost_ns();
  bool has_room = !ruby_stack_check();
  if (!has_room) sessions_skipped_ticks += tick_count;
  for (uint32_t index = 0; index < snapshots_count() && sessions_active && has_room; index++) {
    const snapshot *taken = snapshots_at(index);
    if (taken->thread && belongs_to(taken, taken->thread)) drain_thread(index);
  }
  snapshots_clear();
  if (tick_count > 0) cpu_samples_note_cost(cpu_clock_cost_ns() - started_ns + copying_ns, tick_count);
  copying_ns = tick_count = capture_count = 0;
  snapshots_unlock();
}

void exact_ticks_drain(void) {
  if (!snapshots_pending()) return;
  SAMPLER_LOCK();
  snapshots_lock();
  drain();
}

bool exact_ticks_drain_if_ready(void) {
  if (snapshots_count() == 0 || !snapshots_try_lock()) return false;
  drain();
  return true;
}

void exact_ticks_note_context(tracked_thread *thread, VALUE context) {
  if (!snapshots_are_on()) return;
  SAMPLER_LOCK();
  exact_ticks_drain();
  noted(thread)->context = context;
  noted(thread)->fiber = vm_fiber_of(thread_vm(thread));
}

static void note_current_context(tracked_thread *thread) {
  // Another Ractor's thread notes them itself, in its next job.
  if (thread_is_parallel(thread)) {
    noted(thread)->fiber = NULL;
  } else {
    exact_ticks_note_context(thread, labels_of(thread_object(thread)));
  }
}

static void init(void) { state_offset = threads_reserve_state(sizeof(fiber_labels)); }

static void prepare(const session *added) {
  if (added->exact && vm_survey_passes() && snapshots_reserve()) is_possible = true;
}

// `exact: false` is a promise, so it wins over every other session's wish.
static void follow_sessions(RB_UNUSED_VAR(const session *changed)) {
  SAMPLER_LOCK();
  exact_ticks_drain();
  if (!sessions_active) return;
  bool was_on = snapshots_are_on();
  bool on = is_possible;
  bool timeline = false;
  for (const session *each = sessions_first(); each; each = each->next) {
    on &= each->exact;
    timeline |= each->settings.timeline;
  }
  snapshots_configure(on, timeline);
  walk_read_vm_stacks(on);
  vm_fibers_read(on);
  if (was_on) return;
  THREADS_EACH(thread) note_current_context(thread);
}

static void mark(void) {
  snapshots_mark();
  bool ticks = sessions_active && snapshots_are_on();
  const tracked_thread *holder = ticks ? waits_gvl_holder() : NULL;
  THREADS_EACH(thread) {
    rb_gc_mark(noted(thread)->context);
    if (thread == holder || (ticks && thread_ractor(thread) && waits_gvl_state(thread) == GVL_HELD))
      snapshots_pin(thread);
  }
}

const source exact_source = {.init = init,
                             .prepare = prepare,
                             .start = follow_sessions,
                             .stop = follow_sessions,
                             .begin_thread = note_current_context,
                             .settle = exact_ticks_drain,
                             .mark = mark,
                             .after_fork = snapshots_forget_parent};
