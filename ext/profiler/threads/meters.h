// Splits one thread's wall time into the kinds that a ledger charges. Pure arithmetic.
// Reading the CPU clock at every GVL switch would cost too much. So waits are added up as "open" time, and the next
// check of the clocks decides how much of that was really off the CPU.
#pragma once

#include "platform/clock.h"
#include "store/ledger.h"

typedef struct {
  int64_t checked_ns;       // wall clock at the last check
  int64_t checked_cpu_ns;   // CPU clock at the last check, or CPU_UNKNOWN
  int64_t cpu_lead_ns;      // CPU that wall time has yet to catch up with, as the clocks are not read at once
  int64_t open_released_ns; // since then: without the GVL and not wanting it, on or off the CPU
  int64_t open_ready_ns;    // since then: wanting the GVL
  int64_t wall_ns;          // these are totals up to the last check
  int64_t cpu_ns;
  int64_t gc_ns;
  int64_t released_cpu_ns;
  int64_t blocked_ns;
  int64_t gvl_wait_ns;
  int64_t preempted_ns; // see threads/run_delay.h for these two
  int64_t queued_ns;
  int64_t sampled_cpu_ns; // the CPU with the GVL that samples have accounted for
  bool waits_are_untimed; // no hook times its waits, so all unexplained time off the CPU counts as blocked
} thread_meters;

void meters_start(thread_meters *self, int64_t now_ns, int64_t cpu_clock_ns);
int64_t meters_unchecked_cpu_ns(const thread_meters *self, int64_t cpu_clock_ns);
// `cpu_clock_ns` may be unknown or stale: the CPU that it misses is counted at a later check.
void meters_check(thread_meters *self, int64_t now_ns, int64_t cpu_clock_ns);
meter_readings meters_read(const thread_meters *self);

// CPU burnt with the GVL, garbage collection included.
static inline int64_t meters_held_cpu_ns(const thread_meters *self) { return self->cpu_ns - self->released_cpu_ns; }
static inline int64_t meters_unsampled_cpu_ns(const thread_meters *self) {
  return max_ns(0, meters_held_cpu_ns(self) - self->sampled_cpu_ns);
}
