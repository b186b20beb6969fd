#include "collect/late_ticks.h"

#include "collect/cpu_samples.h"
#include "collect/gc_time.h"
#include "collect/snapshots.h"
#include "collect/waits.h"
#include "session/sessions.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/cpu_timer.h"

// A running thread reaches a safepoint well within this time, unless it is in a C call.
#define PROMPT_NS (100 * MICROSECOND_NS)

// How much of the ticker's ticks found the thread asleep in a C call, or without a core.
static int64_t stalled_share_ns(taken_ticks ticked, int64_t now_ns, int64_t off_cpu_ns) {
  int64_t delay_ns = now_ns - ticked.since_ns;
  if (ticked.total_ns == 0 || delay_ns < PROMPT_NS) return 0;
  if (delay_ns < sessions_interval_ns) return 2 * off_cpu_ns >= delay_ns ? ticked.total_ns : 0;
  if (2 * off_cpu_ns < sessions_interval_ns) return 0;
  return share_ns(ticked.total_ns, min_ns(off_cpu_ns, delay_ns), delay_ns);
}

// Splits the CPU time by how many of the ticks landed in the garbage collector.
static void move_to_gc(sample *seen, taken_ticks signalled, taken_ticks ticked) {
  tick_weights marking = {.signal_ns = signalled.marking_ns, .ticker_ns = ticked.marking_ns};
  tick_weights sweeping = {.signal_ns = signalled.sweeping_ns, .ticker_ns = ticked.sweeping_ns};
  int64_t sweeping_ns = cpu_samples_weigh(seen->thread, sweeping, GC_SWEEPING).ns[TIME_GC];
  seen->ns[TIME_GC] =
      min_ns(seen->ns[TIME_RUNNING], cpu_samples_weigh(seen->thread, marking, GC_MARKING).ns[TIME_GC] + sweeping_ns);
  seen->ns[TIME_RUNNING] -= seen->ns[TIME_GC];
  seen->sweeping_ns = min_ns(seen->ns[TIME_GC], sweeping_ns);
}

static void walk_and_record(sample *seen) {
  seen->captures = captures_take(thread_captures(seen->thread));
  if (cpu_samples_resting(seen->end_ns)) {
    captures_release(seen->captures);
    sessions_skipped_ticks += seen->ticks;
    return;
  }
  int64_t started_ns = cpu_clock_cost_ns();
  seen->stack = walk_current_thread(seen->thread);
  seen->context = labels_of(thread_object(seen->thread));
  seen->is_late = true;
  sessions_record(seen);
  cpu_samples_note_cost(cpu_clock_cost_ns() - started_ns, 1);
}

void late_ticks_sample(tracked_thread *thread, bool just_bound) {
  taken_ticks signalled = pending_ticks_take(&pending_ticks_of(thread)->of_signal);
  taken_ticks ticked = waits_take_ticks(thread);
  // The signal that requested this job came before the thread was bound, so the handler could not count it.
  if (just_bound && cpu_timer_running() && !cpu_timer_is_per_thread() && !snapshots_are_on() && ticked.total_ns == 0) {
    signalled.total_ns += sessions_interval_ns;
  }
  if (signalled.total_ns == 0 && ticked.total_ns == 0) return;

  SAMPLER_LOCK();
  int64_t now_ns = clock_wall_ns();
  int64_t preempted_ns = thread_meters_of(thread)->preempted_ns;
  cpu_samples_advance_clock(thread);
  late_check check = waits_check_late_ticks(thread, ticked, now_ns);
  int64_t stalled_ns = stalled_share_ns(ticked, now_ns, check.off_cpu_ns);
  // A late tick stands for all the slots that the ticker missed, of which the thread may have run for few.
  int64_t unsampled_cpu_ns = meters_unsampled_cpu_ns(thread_meters_of(thread));
  tick_weights weights = {
      .signal_ns = signalled.total_ns,
      .ticker_ns = min_ns(ticked.total_ns - stalled_ns, unsampled_cpu_ns + sessions_interval_ns),
      .stalled_ns = 2 * (thread_meters_of(thread)->preempted_ns - preempted_ns) > stalled_ns ? 0 : stalled_ns};
  sample seen = cpu_samples_weigh(thread, weights, GC_NONE);
  if (seen.ns[TIME_RUNNING] == 0 && weights.stalled_ns == 0) return;

  if (!check.ran_without_gvl) move_to_gc(&seen, signalled, ticked);
  gc_time_claim(thread, seen.ns[TIME_GC]);
  seen.end_ns = now_ns;
  if (thread_session_count(thread) > 0) walk_and_record(&seen);
}
