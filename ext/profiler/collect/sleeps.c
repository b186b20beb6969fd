#include "collect/sleeps.h"

#include <stdatomic.h>

#include "trigger/ticker.h"

void sleeps_start(sleeps *self, const tracked_thread *thread) {
  self->count = thread_is_bound(thread) ? cpu_clock_own_sleeps() : -1;
}

// The kernel charges for going to sleep and waking mostly at moments when no tick can land. The part that ticks miss is
// put at two thirds of what a sleep costs the ticker, and is shared among the waits seen.
static void charge_for(thread_meters *meters, int64_t count) {
  meters->released_cpu_ns += min_ns(count * ticker_sleep_cost_ns() * 2 / 3, meters_unsampled_cpu_ns(meters));
}

void sleeps_review(sleeps *self, tracked_thread *thread, bool charged) {
  thread_meters *meters = thread_meters_of(thread);
  int64_t earlier = self->count;
  int64_t off_cpu_ns = meters->wall_ns - meters->cpu_ns - self->off_cpu_ns;
  int64_t lost_ns = min_ns(off_cpu_ns, atomic_exchange(&self->lost_ns, 0));
  self->count = thread == threads_of_this_native_thread() ? cpu_clock_own_sleeps() : -1;
  self->off_cpu_ns += off_cpu_ns;
  bool counted = earlier >= 0 && self->count >= 0;
  // If it has not slept, any time off the CPU was spent waiting for a core.
  if (counted && self->count == earlier && !charged) {
    meters->preempted_ns += off_cpu_ns;
    run_delay_note(thread_run_delay(thread), meters->checked_ns, off_cpu_ns);
    return;
  }
  // Time lost between two ticks that found it running was a short sleep, unless the kernel says otherwise.
  if (lost_ns >= MILLISECOND_NS) {
    meters->preempted_ns +=
        min_ns(lost_ns, run_delay_take_ns(thread_run_delay(thread), meters, thread_native_clock(thread)));
  }
  if (counted) charge_for(meters, self->count - earlier);
}
