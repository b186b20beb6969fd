#include "malloc/byte_sampler.h"

#include "base/random.h"
#include "platform/clock.h"

// Until strides reach their usual length, each one is about 1/512 of all the bytes allocated so far.
enum { RAMP_SAMPLES = 512 };
// Strides double each time that sampling gets this much further ahead of its budget, and shrink as time catches up.
#define DOUBLING_NS (500 * MILLISECOND_NS)
// A sample that took longer than this was preempted, so it is charged only this much.
#define COST_LIMIT_NS (50 * MICROSECOND_NS)
enum { DOUBLING_LIMIT = 20 };
// The budget cannot stretch a stride beyond this, so that a block of 4 MB is always sampled at its exact size.
enum { PACED_STRIDE_LIMIT = 2 << 20 };

byte_countdown byte_countdowns[1U << COUNTDOWN_BITS];

static _Atomic int64_t base_stride, usual_stride, time_per_cost;
static _Atomic int64_t paid_until_ns; // when the budget will have covered the samples so far

static void start_stride(byte_countdown *self, int64_t stride) {
  uint64_t random = self->random;
  int64_t point = random_below(&random, stride) + 1;
  self->random = random;
  self->left += self->rest + point;
  self->rest = stride - point;
  self->stride = stride;
}

static int64_t paced_stride(int64_t now_ns) {
  int64_t doublings = min_ns(DOUBLING_LIMIT, max_ns(0, paid_until_ns - now_ns) / DOUBLING_NS);
  return min_ns(base_stride << doublings, PACED_STRIDE_LIMIT);
}

void byte_sampler_charge(int64_t spent_ns) {
  int64_t now_ns = clock_wall_ns();
  if (paced_stride(now_ns) == PACED_STRIDE_LIMIT) return;
  paid_until_ns = max_ns(paid_until_ns, now_ns) + (min_ns(spent_ns, COST_LIMIT_NS) * time_per_cost);
}

static int64_t next_stride(int crowding) {
  int64_t base = base_stride;
  base_stride = min_ns(usual_stride, base + (base / RAMP_SAMPLES));
  return paced_stride(clock_wall_ns()) << min_ns(DOUBLING_LIMIT, crowding);
}

int64_t byte_sampler_weigh(byte_countdown *self, int64_t size, int crowding) {
  int64_t stride = next_stride(crowding);
  if (size >= atomic_exchange(&self->large, stride)) return size;
  // The block can contain the pending sample point and at most two more, because no new stride is shorter than it.
  int64_t weight = 0;
  self->left -= size;
  for (int points = 0; points < 3 && self->left <= 0; points++) {
    weight += self->stride;
    start_stride(self, max_ns(stride, size));
  }
  return weight;
}

void byte_sampler_restart(byte_pace wanted) {
  base_stride = wanted.first_stride;
  usual_stride = wanted.usual_stride;
  time_per_cost = wanted.time_per_cost;
  paid_until_ns = 0;
  uint64_t seed = (uint64_t)clock_wall_ns();
  for (byte_countdown *each = byte_countdowns; each < byte_countdowns + (1U << COUNTDOWN_BITS); each++) {
    each->random = (uint64_t)random_below(&seed, INT64_MAX);
    each->left = each->rest = 0;
    each->large = wanted.first_stride;
    start_stride(each, wanted.first_stride);
  }
}
