#include "trigger/governor.h"

// Aim below the target, so that ordinary variation stays under it.
static const double HEADROOM = 1.25;
// One slow sample should not silence the profiler, nor one quiet moment open the floodgates.
static const double MOST_WIDENING = 16;
static const double MOST_NARROWING = 0.5;

void governor_adjust(governor *self, int64_t running_interval_ns, double overhead) {
  if (self->target <= 0) return;
  double factor = overhead * HEADROOM / self->target;
  double wanted_ns = (double)running_interval_ns * (factor < MOST_WIDENING ? factor : MOST_WIDENING);
  int64_t interval_ns = max_ns((int64_t)wanted_ns, (int64_t)((double)self->interval_ns * MOST_NARROWING));
  self->interval_ns = max_ns(self->requested_ns, min_ns(interval_ns, SECOND_NS));
}
