#include "trigger/allocation_pacer.h"

#include "base/random.h"
#include "platform/clock.h"

#define PERIOD_NS (100 * MILLISECOND_NS)

enum { RUN_LIMIT = 1 << 20, SLOWDOWN_FACTOR = 4 };

// A run is at most 1/K of the allocations so far. A line with a share p of them is then counted with a standard error
// of 1/sqrt(2Kp), however long the program runs. K is the number of samples that fit in `spend_ns`, and at least
// `least_samples`.
typedef struct {
  double spend_ns;
  double least_samples;
} accuracy;
static const accuracy WITH_TARGET = {4e6, 512};
static const accuracy WITHOUT_TARGET = {20e6, 16384};
// A long window gathers enough samples within its budget, so its first moments need few.
static const accuracy WITH_TARGET_AND_TIME = {2e6, 64};
#define LONG_PERIOD_NS (10 * SECOND_NS)

static const double SHARE_WITHOUT_TARGET = 0.01;
// This comes on top of the overhead target, which is for time samples, so that neither kind crowds out the other.
static const double SHARE_OF_TARGET = 0.2;
// This allows 4,000 samples a second. More would add little, and would fill a window's tables if each had a trace id.
static const double LEAST_SPACING_NS = 250e3;
// A sample that took many times the usual cost was preempted or grew a table, so its cost is capped.
static const double OUTLIER_FACTOR = 4;
static const double COST_SMOOTHING = 1.0 / 64;
static const double FIRST_COST_NS = 1000;

static double larger(double a, double b) { return a > b ? a : b; }

static void start_period(allocation_pacer *self, int64_t now_ns) {
  self->period.started_ns = now_ns;
  self->period.allocations = self->period.samples = 0;
}

static void start_run_now(allocation_pacer *self, int64_t length) {
  self->rest = 0;
  self->next_run = length;
  allocation_pacer_advance(self);
}

// The cost estimates are kept, for the sake of sessions that are already running.
void allocation_pacer_restart(allocation_pacer *self, int64_t now_ns) {
  if (self->budget_run == 0) {
    *self = (allocation_pacer){.budget_run = RUN_LIMIT, .cost_ns = FIRST_COST_NS, .spacing_ns = LEAST_SPACING_NS};
  }
  self->random += (uint64_t)now_ns;
  self->reviewed_ns = now_ns;
  self->passed = 0;
  start_period(self, now_ns);
  start_run_now(self, 1);
}

static int64_t affordable_run(const allocation_pacer *self, int64_t allocations, int64_t elapsed_ns) {
  double run = (double)allocations * self->spacing_ns / (double)elapsed_ns;
  return run < RUN_LIMIT ? 1 + (int64_t)run : RUN_LIMIT;
}

// This must not depend on where the samples fell, or the totals would be biased.
void allocation_pacer_review(allocation_pacer *self, int64_t now_ns) {
  if (now_ns - self->reviewed_ns < PERIOD_NS) return;
  int64_t run = affordable_run(self, self->passed, now_ns - self->reviewed_ns);
  self->reviewed_ns = now_ns;
  self->passed = 0;
  if (self->next_run < run * SLOWDOWN_FACTOR) return;
  self->budget_run = run;
  start_period(self, now_ns);
  start_run_now(self, run);
}

void allocation_pacer_ask(const allocation_pacer *self, allocation_demand *demand, int64_t seen, double target,
                          int64_t period_ns) {
  accuracy wanted = period_ns >= LONG_PERIOD_NS ? WITH_TARGET_AND_TIME : WITH_TARGET;
  if (target <= 0) wanted = WITHOUT_TARGET;
  int64_t run = 1 + (int64_t)((double)seen / larger(wanted.least_samples, wanted.spend_ns / self->cost_ns));
  if (demand->longest_run == 0 || run < demand->longest_run) demand->longest_run = run;
  demand->share = larger(demand->share, target > 0 ? target * SHARE_OF_TARGET : SHARE_WITHOUT_TARGET);
}

void allocation_pacer_adjust(allocation_pacer *self, allocation_demand demand, int64_t started_ns, int64_t spent_ns) {
  int64_t usual_ns = max_ns(1, min_ns(spent_ns, (int64_t)(OUTLIER_FACTOR * self->cost_ns)));
  self->cost_ns += ((double)usual_ns - self->cost_ns) * COST_SMOOTHING;
  self->period.allocations += self->run;
  self->period.samples++;

  // A burst of allocations after a quiet time uses up the period's samples, which ends the period early.
  self->spacing_ns = larger(LEAST_SPACING_NS, self->cost_ns / demand.share);
  int64_t elapsed_ns = max_ns(1, started_ns - self->period.started_ns);
  if (elapsed_ns >= PERIOD_NS || (double)self->period.samples * self->spacing_ns >= (double)PERIOD_NS) {
    self->budget_run = affordable_run(self, self->period.allocations, elapsed_ns);
    start_period(self, started_ns);
  }
  self->next_run = self->budget_run < demand.longest_run ? self->budget_run : demand.longest_run;
}

void allocation_pacer_advance(allocation_pacer *self) {
  int64_t place = random_below(&self->random, self->next_run);
  self->countdown = self->rest + place + 1;
  self->run = self->next_run;
  self->rest = self->run - place - 1;
}
