// How far a sum of weighted samples can be off by chance.
#pragma once

#include <stdint.h>

typedef struct {
  double variance;  // of the whole sum
  double estimated; // the part of the sum whose samples stand for more than themselves
} sampling_error;

// A sample of size `own` that stands for `weight`.
static inline void sampling_error_add(sampling_error *self, int64_t weight, int64_t own) {
  if (weight <= own) return;
  self->variance += (double)weight * (double)(weight - own);
  self->estimated += (double)weight;
}

// A part of the sum has at most its own amount times this as its variance.
static inline double sampling_error_weight(sampling_error self) {
  return self.estimated > 0 ? self.variance / self.estimated : 0;
}
