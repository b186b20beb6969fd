#include "collect/cpu_samples.h"

#include "collect/observer.h"
#include "collect/waits.h"
#include "platform/vm.h"
#include "session/sessions.h"
#include "trigger/cpu_timer.h"

enum { STOPPED_DIVISOR = 64 };

static bool signals_alone;
static _Atomic int64_t rest_until_ns;

void cpu_samples_trust_signals_alone(bool alone) { signals_alone = alone; }

// Each trigger estimates the thread's CPU by itself, and their mean has half the variance.
static int64_t cpu_weight_ns(tick_weights weights) {
  weights.ticker_ns -= weights.stopped_ns - (weights.stopped_ns / STOPPED_DIVISOR);
  if (!cpu_timer_running()) return weights.signal_ns + weights.ticker_ns;
  return signals_alone ? weights.signal_ns : (weights.signal_ns + weights.ticker_ns) / 2;
}

sample cpu_samples_weigh(tick_weights weights, gc_phase phase) {
  int64_t interval_ns = sessions_interval_ns;
  int64_t counted_ns = weights.stalled_ns + (cpu_timer_running() ? weights.signal_ns : weights.ticker_ns);
  sample seen = {.ticks = (counted_ns + (interval_ns / 2)) / interval_ns};
  if (gc_time_is_foreign()) phase = GC_NONE;
  seen.ns[phase == GC_NONE ? TIME_RUNNING : TIME_GC] = cpu_weight_ns(weights);
  seen.sweeping_ns = phase == GC_SWEEPING ? seen.ns[TIME_GC] : 0;
  // Ruby 3.1 cannot tell a sleep with the GVL from one without.
  seen.ns[VM_HAS_GVL_HOOKS ? TIME_STALLED : TIME_BLOCKED] = weights.stalled_ns;
  return seen;
}

void cpu_samples_check_meters(tracked_thread *thread) {
  if (!cpu_timer_running()) threads_note_cpu_tick(thread == threads_of_this_native_thread() ? thread : NULL);
  if (thread->wait.waiting) {
    waits_check_until_suspended(thread);
  } else if (thread == threads_of_this_native_thread()) {
    meters_check(&thread->meters, clock_wall_ns(), threads_own_cpu_ns(thread));
  } else if (!VM_HAS_GVL_HOOKS) {
    meters_check(&thread->meters, clock_wall_ns(), threads_other_cpu_ns(thread));
  }
}

void cpu_samples_classify(tracked_thread *thread) {
  if (VM_HAS_GVL_HOOKS) {
    run_delay_review(&thread->run_delay, &thread->meters, thread->native_clock);
  } else {
    observer_count_sleeps(thread);
    observer_take_held_ticks(thread);
  }
}

void cpu_samples_note_cost(int64_t spent_ns, int64_t count) {
  sessions_note_sampling(spent_ns, count);
  if (2 * spent_ns / count > sessions_interval_ns) rest_until_ns = clock_wall_ns() + spent_ns;
}

bool cpu_samples_resting(int64_t now_ns) { return now_ns < rest_until_ns; }
