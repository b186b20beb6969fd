// The wall clock for GVL hooks, at a third of the price where the processor has a cycle counter.
// The counter only bridges the short gap since this thread last read the real clock. So a counter that jumps, or
// differs between cores, can never put a reading out by more than that gap.
#pragma once

#include "platform/clock.h"

#ifdef __x86_64__
#define QUICK_CLOCK_CYCLES() __builtin_ia32_rdtsc()
#else
#define QUICK_CLOCK_CYCLES() UINT64_C(0)
#endif

// Belongs to one thread, and starts zeroed.
typedef struct {
  uint64_t cycles; // the counter and the wall clock at the last real reading
  int64_t wall_ns;
  uint64_t gap_cycles;  // how far the counter is trusted from there; 0 until its rate is known
  uint64_t ns_per_2_32; // nanoseconds in 2^32 cycles
} quick_clock;

int64_t quick_clock_read_anew(quick_clock *self);

static inline int64_t quick_clock_ns(quick_clock *self) {
  uint64_t elapsed = QUICK_CLOCK_CYCLES() - self->cycles;
  if (elapsed >= self->gap_cycles) return quick_clock_read_anew(self);
  return self->wall_ns + (int64_t)((elapsed * self->ns_per_2_32) >> 32U);
}
