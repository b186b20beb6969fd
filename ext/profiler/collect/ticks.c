#include "collect/ticks.h"

#include "collect/cpu_samples.h"
#include "collect/exact_ticks.h"
#include "collect/native_ticks.h"
#include "collect/observer.h"
#include "collect/waits.h"
#include "platform/job.h"
#include "platform/vm.h"
#include "session/sessions.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"

// A running thread reaches a safepoint well within this time, unless it is in a C call.
#define PROMPT_NS (100 * MICROSECOND_NS)

// Ruby 3.1 does not say who holds the GVL, so the ticker's ticks go to whoever runs the job.
static pending_ticks unclaimed;

tracked_thread *ticks_gvl_holder(void) {
  if (VM_HAS_GVL_HOOKS) return waits_gvl_holder();
  return exact_ticks_on() ? threads_find_by_vm_thread(vm_gvl_holder()) : NULL;
}

static void add_tick(pending_ticks *ticks, int64_t tick_ns) {
  ticks->total_ns += tick_ns;
  gc_phase phase = gc_time_phase();
  if (phase != GC_NONE) *(phase == GC_SWEEPING ? &ticks->sweeping_ns : &ticks->marking_ns) += tick_ns;
  job_request();
}

void ticks_on_signal(void *context) {
  if (!sessions_active) return;
  sessions_signal_count++;
  bool on_ruby_thread = ruby_native_thread_p();
  tracked_thread *thread = on_ruby_thread ? threads_of_this_native_thread() : NULL;
  threads_note_cpu_tick(thread);
  if (conflicts_note_signal(context) && thread) job_request(); // which stops the timer
  if (!thread) {
    native_ticks_capture_other(on_ruby_thread, context);
    if (on_ruby_thread && threads_unbound_on_this_native_thread()) job_request();
  } else if (thread->wait.waiting) {
    native_ticks_capture(thread, &thread->wait.captures, context); // that CPU is sampled with the wait
  } else if (!exact_ticks_on() || (!VM_HAS_GVL_HOOKS && vm_gvl_holder() != thread->vm_thread) ||
             !exact_ticks_on_signal(thread, context)) {
    if (!rb_during_gc()) native_ticks_capture(thread, &thread->captures, context);
    add_tick(&thread->signalled, sessions_interval_ns);
  }
}

bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns) {
  cpu_timer_check_ownership();
  tracked_thread *holder = ticks_gvl_holder();
  if (!holder && VM_HAS_GVL_HOOKS) {
    bool active = waits_take_activity();
    if (active && !VM_WALKS_OTHER_THREADS && threads_any_unbound()) job_request();
    return active;
  }

  int64_t now_ns = clock_wall_ns();
  bool is_exact = exact_ticks_on() && (!holder || exact_ticks_on_wall_tick(holder, until_ns - from_ns));
  pending_ticks *ticks = VM_HAS_GVL_HOOKS ? &holder->watched : &unclaimed;
  bool fresh = ticks->total_ns == 0;
  if (!VM_HAS_GVL_HOOKS) observer_tick(now_ns, from_ns, until_ns, fresh, is_exact ? holder : NULL);
  if (!is_exact) {
    if (fresh) ticks->since_ns = now_ns;
    add_tick(ticks, until_ns - from_ns);
  }
  if (holder) helper_threads_note_progress(now_ns);
  if (!VM_HAS_GVL_HOOKS && (!holder || threads_count() > 1)) observer_wake();
  return true;
}

typedef struct {
  int64_t total_ns;
  int64_t marking_ns;
  int64_t sweeping_ns;
  int64_t since_ns;
} taken_ticks;

static taken_ticks take(pending_ticks *ticks) {
  if (ticks->total_ns == 0) return (taken_ticks){0};
  taken_ticks taken = {.since_ns = ticks->since_ns};
  taken.marking_ns = atomic_exchange(&ticks->marking_ns, 0);
  taken.sweeping_ns = atomic_exchange(&ticks->sweeping_ns, 0);
  taken.total_ns = atomic_exchange(&ticks->total_ns, 0);
  return taken;
}

void ticks_discard_unclaimed(void) { take(&unclaimed); }

// Checks the meters. Gives the time that the thread has lately spent off the CPU while holding the GVL.
static int64_t check_meters(tracked_thread *thread, int64_t now_ns, int64_t tick_ns) {
  thread_meters before = thread->meters;
  cpu_samples_check_meters(thread);
  if (VM_HAS_GVL_HOOKS) {
    int64_t earlier_ns = thread->stalled_at_job_ns;
    meter_readings readings = meters_read(&thread->meters);
    thread->stalled_at_job_ns = readings.ns[TIME_STALLED] + readings.ns[TIME_PREEMPTED];
    return thread->stalled_at_job_ns - earlier_ns;
  }
  int64_t tick_cpu_ns = thread->observed.tick_cpu_ns;
  if (thread->observed.tick_ns == tick_ns && tick_cpu_ns != CPU_UNKNOWN) {
    return (now_ns - tick_ns) - (thread->meters.checked_cpu_ns - tick_cpu_ns);
  }
  return (thread->meters.wall_ns - before.wall_ns) - (thread->meters.cpu_ns - before.cpu_ns);
}

// How much of the ticker's ticks found the thread asleep in a C call, or without a core.
static int64_t stalled_share_ns(taken_ticks watched, int64_t now_ns, int64_t off_cpu_ns) {
  int64_t delay_ns = now_ns - watched.since_ns;
  if (watched.total_ns == 0 || delay_ns < PROMPT_NS) return 0;
  if (delay_ns < sessions_interval_ns) return 2 * off_cpu_ns >= delay_ns ? watched.total_ns : 0;
  if (2 * off_cpu_ns < sessions_interval_ns) return 0;
  return share_ns(watched.total_ns, min_ns(off_cpu_ns, delay_ns), delay_ns);
}

// Splits the CPU time by how many of the ticks landed in the garbage collector.
static void move_to_gc(sample *seen, taken_ticks burnt, taken_ticks watched) {
  tick_weights marking = {.signal_ns = burnt.marking_ns, .ticker_ns = watched.marking_ns};
  tick_weights sweeping = {.signal_ns = burnt.sweeping_ns, .ticker_ns = watched.sweeping_ns};
  int64_t sweeping_ns = cpu_samples_weigh(sweeping, GC_SWEEPING).ns[TIME_GC];
  seen->ns[TIME_GC] = min_ns(seen->ns[TIME_RUNNING], cpu_samples_weigh(marking, GC_MARKING).ns[TIME_GC] + sweeping_ns);
  seen->ns[TIME_RUNNING] -= seen->ns[TIME_GC];
  seen->sweeping_ns = min_ns(seen->ns[TIME_GC], sweeping_ns);
}

static void walk_and_record(sample *seen) {
  seen->captures = captures_take(&seen->thread->captures);
  if (cpu_samples_resting(seen->end_ns)) {
    captures_release(seen->captures);
    sessions_skipped_ticks += seen->ticks;
    return;
  }
  int64_t started_ns = cpu_clock_cost_ns();
  seen->stack = walk_current_thread(seen->thread);
  seen->context = labels_of(seen->thread->thread);
  seen->is_late = true;
  sessions_record(seen);
  cpu_samples_note_cost(cpu_clock_cost_ns() - started_ns, 1);
}

void ticks_serve(tracked_thread *thread, bool just_bound) {
  taken_ticks burnt = take(&thread->signalled);
  taken_ticks watched = take(VM_HAS_GVL_HOOKS ? &thread->watched : &unclaimed);
  // The handler had no record to note this tick in.
  if (just_bound && cpu_timer_running() && !cpu_timer_is_per_thread() && !exact_ticks_on() && watched.total_ns == 0) {
    burnt.total_ns += sessions_interval_ns;
  }
  if (burnt.total_ns == 0 && watched.total_ns == 0) return;

  int64_t now_ns = clock_wall_ns();
  int64_t stalled_ns = stalled_share_ns(watched, now_ns, check_meters(thread, now_ns, watched.since_ns));
  int64_t preempted_ns = thread->meters.preempted_ns;
  cpu_samples_classify(thread);
  if (!VM_HAS_GVL_HOOKS && watched.total_ns > 0) observer_note_held(thread, watched.total_ns);
  // A late tick stands for all the slots that the ticker missed, of which the thread may have run for few.
  int64_t unsampled_cpu_ns = max_ns(0, meters_held_cpu_ns(&thread->meters) - thread->held_cpu_at_claim_ns);
  tick_weights weights = {.signal_ns = burnt.total_ns,
                          .ticker_ns = min_ns(watched.total_ns - stalled_ns, unsampled_cpu_ns + sessions_interval_ns),
                          .stalled_ns = 2 * (thread->meters.preempted_ns - preempted_ns) > stalled_ns ? 0 : stalled_ns};
  sample seen = cpu_samples_weigh(weights, GC_NONE);
  if (seen.ns[TIME_RUNNING] == 0 && weights.stalled_ns == 0) return;

  if (!thread->observed.burns_without_gvl) move_to_gc(&seen, burnt, watched);
  thread->observed.burns_without_gvl = false;
  gc_time_claim(thread, seen.ns[TIME_GC]);
  seen.thread = thread;
  seen.end_ns = now_ns;
  if (thread->watchers > 0) walk_and_record(&seen);
}
