#include "trigger/fiber_pacer.h"

#include "platform/clock.h"

enum {
  SAMPLES_PER_INTERVAL = 16, // at 9 ms and a few microseconds each, about half a percent of a core
  LONGEST_INTERVALS = 16,    // a wait this long is always sampled, or one slow call could go unseen
  REVIEW_SAMPLES = 128,
};
#define LEAST_THRESHOLD_NS (100 * MICROSECOND_NS)

static void review(fiber_pacer *self, int64_t now_ns, int64_t interval_ns) {
  int64_t elapsed_ns = now_ns - self->reviewed_ns;
  int64_t due_ns = self->samples * interval_ns / SAMPLES_PER_INTERVAL;
  if (self->samples < REVIEW_SAMPLES && elapsed_ns < 2 * (interval_ns * REVIEW_SAMPLES / SAMPLES_PER_INTERVAL)) return;
  int64_t from_ns = max_ns(self->threshold_ns, LEAST_THRESHOLD_NS);
  int64_t wanted_ns = share_ns(from_ns, min_ns(due_ns, 4 * elapsed_ns), elapsed_ns);
  self->threshold_ns = wanted_ns < LEAST_THRESHOLD_NS ? 0 : min_ns(wanted_ns, LONGEST_INTERVALS * interval_ns);
  self->reviewed_ns = now_ns;
  self->samples = 0;
}

int64_t fiber_pacer_weigh(fiber_pacer *self, double *phase, int64_t length_ns, int64_t now_ns, int64_t interval_ns) {
  review(self, now_ns, interval_ns);
  if (length_ns < self->threshold_ns) {
    *phase += (double)length_ns / (double)self->threshold_ns;
    if (*phase < 1) return 0;
    *phase -= 1;
  }
  self->samples++;
  return max_ns(length_ns, self->threshold_ns);
}
