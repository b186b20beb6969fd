// Estimates the sampling error of a sum of weighted samples.
#pragma once

#include <stdint.h>

typedef struct {
  double variance;  // of the whole sum
  double estimated; // the part of the sum whose samples stand for more than themselves
} sampling_error;

// Adds a sample of size `own` that stands for `weight`.
static inline void sampling_error_add(sampling_error *self, int64_t weight, int64_t own) {
  if (weight <= own) return;
  self->variance += (double)weight * (double)(weight - own);
  self->estimated += (double)weight;
}

// Returns a factor that bounds the variance of any part of the sum: it is at most that part times the factor.
static inline double sampling_error_weight(sampling_error self) {
  return self.estimated > 0 ? self.variance / self.estimated : 0;
}
