#include "collect/cpu_samples.h"

#include "collect/gc_time.h"
#include "collect/native_ticks.h"
#include "session/sessions.h"
#include "trigger/cpu_timer.h"

static _Atomic int64_t rest_until_ns;

bool cpu_samples_use_signals(const tracked_thread *thread) { return cpu_timer_running() && !thread_ractor(thread); }

// Each trigger estimates the thread's CPU by itself, and their mean has half the variance. Only signals have C stacks.
static int64_t cpu_weight_ns(const tracked_thread *thread, tick_weights weights) {
  if (!cpu_samples_use_signals(thread)) return weights.signal_ns + weights.ticker_ns;
  return native_ticks_wanted() ? weights.signal_ns : (weights.signal_ns + weights.ticker_ns) / 2;
}

sample cpu_samples_weigh(tracked_thread *thread, tick_weights weights, gc_phase phase) {
  int64_t interval_ns = sessions_interval_ns;
  int64_t counted_ns = weights.stalled_ns + (cpu_samples_use_signals(thread) ? weights.signal_ns : weights.ticker_ns);
  sample seen = {.thread = thread, .ticks = (counted_ns + (interval_ns / 2)) / interval_ns};
  if (gc_time_is_foreign() && !thread_ractor(thread)) phase = GC_NONE;
  seen.ns[phase == GC_NONE ? TIME_RUNNING : TIME_GC] = cpu_weight_ns(thread, weights);
  seen.sweeping_ns = phase == GC_SWEEPING ? seen.ns[TIME_GC] : 0;
  seen.ns[thread_meters_of(thread)->waits_are_untimed ? TIME_BLOCKED : TIME_STALLED] = weights.stalled_ns;
  return seen;
}

void cpu_samples_advance_clock(tracked_thread *thread) {
  if (!cpu_timer_running()) threads_note_cpu_tick(thread == threads_of_this_native_thread() ? thread : NULL);
}

void cpu_samples_note_cost(int64_t spent_ns, int64_t count) {
  sessions_note_sampling(spent_ns, count);
  if (2 * spent_ns / count > sessions_interval_ns) rest_until_ns = clock_wall_ns() + spent_ns;
}

bool cpu_samples_resting(int64_t now_ns) { return now_ns < rest_until_ns; }
