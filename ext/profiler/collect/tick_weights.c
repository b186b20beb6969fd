#include "collect/tick_weights.h"

#include "collect/gc_time.h"
#include "collect/native_ticks.h"
#include "session/sessions.h"
#include "trigger/cpu_timer.h"

bool tick_weights_use_signals(const tracked_thread *thread) { return cpu_timer_running() && !thread_ractor(thread); }

static double ticks_in(int64_t ns) { return (double)ns / (double)sessions_interval_ns; }

// Each trigger estimates the thread's CPU time independently, and their mean has half the variance. But only signals
// have C stacks, so with native frames they get all the weight. Only one trigger's ticks count as `samples`.
tick_weights tick_weights_of_cpu(const tracked_thread *thread, int64_t cpu_ns, bool by_signal, gc_phase phase) {
  bool has_both = tick_weights_use_signals(thread);
  tick_weights weights = {.ticks = by_signal == has_both ? ticks_in(cpu_ns) : 0};
  if (has_both) cpu_ns = native_ticks_wanted() ? cpu_ns * by_signal : cpu_ns / 2;
  bool collects = phase != GC_NONE && (thread_ractor(thread) || !gc_time_is_foreign());
  *(collects ? &weights.gc_ns : &weights.running_ns) = cpu_ns;
  if (!by_signal) weights.ticked_ns = weights.running_ns;
  return weights;
}

tick_weights tick_weights_of_sleep(int64_t asleep_ns) {
  return (tick_weights){.asleep_ns = asleep_ns, .ticks = ticks_in(asleep_ns)};
}

void tick_weights_add(tick_weights *sum, const tick_weights *part, int sign) {
  sum->running_ns += sign * part->running_ns;
  sum->ticked_ns += sign * part->ticked_ns;
  sum->stopped_ns += sign * part->stopped_ns;
  sum->gc_ns += sign * part->gc_ns;
  sum->asleep_ns += sign * part->asleep_ns;
  sum->stayed_ns += sign * part->stayed_ns;
  sum->ticks += sign * part->ticks;
}

void tick_weights_split(const tick_weights *weights, int64_t ns[TIME_KIND_COUNT]) {
  ns[TIME_RUNNING] = weights->running_ns;
  ns[TIME_GC] = weights->gc_ns;
  ns[VM_HAS_GVL_HOOKS ? TIME_STALLED : TIME_BLOCKED] = weights->asleep_ns;
}
