// Splits one thread's wall time into the kinds that a ledger charges. This module only does arithmetic.
// Reading the CPU clock at every GVL switch would cost too much. So waits are summed in the `open_` fields, and the
// next check, which reads both clocks, decides how much of that time was really off the CPU.
#pragma once

#include "platform/clock.h"
#include "store/ledger.h"

typedef struct {
  int64_t checked_ns;       // wall clock at the last check
  int64_t checked_cpu_ns;   // CPU clock at the last check, or CPU_UNKNOWN
  int64_t cpu_lead_ns;      // how far CPU time is ahead of wall time, as the clocks are not read at once
  int64_t open_released_ns; // since the last check: without the GVL and not wanting it, on or off the CPU
  int64_t open_ready_ns;    // since the last check: waiting for the GVL
  int64_t wall_ns;          // these are totals up to the last check
  int64_t cpu_ns;
  int64_t gc_ns;
  int64_t released_cpu_ns;
  int64_t blocked_ns;
  int64_t gvl_wait_ns;
  int64_t preempted_ns; // see threads/run_delay.h for these two
  int64_t queued_ns;
  int64_t sampled_cpu_ns; // the CPU time with the GVL that samples have accounted for
  bool waits_are_untimed; // no hook times its waits, so all unexplained time off the CPU counts as blocked
} thread_meters;

void meters_start(thread_meters *self, int64_t now_ns, int64_t cpu_clock_ns);
int64_t meters_unchecked_cpu_ns(const thread_meters *self, int64_t cpu_clock_ns);
// `cpu_clock_ns` may be unknown or stale. Any CPU time that it misses is counted at a later check.
void meters_check(thread_meters *self, int64_t now_ns, int64_t cpu_clock_ns);
meter_readings meters_read(const thread_meters *self);

// Returns the CPU time used with the GVL, including garbage collection.
static inline int64_t meters_held_cpu_ns(const thread_meters *self) { return self->cpu_ns - self->released_cpu_ns; }
static inline int64_t meters_unsampled_cpu_ns(const thread_meters *self) {
  return max_ns(0, meters_held_cpu_ns(self) - self->sampled_cpu_ns);
}
