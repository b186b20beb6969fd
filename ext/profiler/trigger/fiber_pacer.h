// Decides which of the fibers' waits to sample. All of them, while that is cheap. When they come too fast, a wait that
// is shorter than a threshold is sampled with a chance in proportion to its length, and stands for the threshold.
// Pure arithmetic.
#pragma once

#include <stdint.h>

// Starts zeroed.
typedef struct {
  int64_t threshold_ns;
  int64_t reviewed_ns; // on the wall clock
  int64_t samples;     // since then
} fiber_pacer;

// The time that the wait stands for, or 0 to skip it. `phase` is the fiber's own, and starts at random between 0 and 1.
// It carries what was skipped to the fiber's next wait, so that each fiber's total is right to within one sample.
int64_t fiber_pacer_weigh(fiber_pacer *self, double *phase, int64_t length_ns, int64_t now_ns, int64_t interval_ns);
