// Keeps the cost of sampling under a share of wall time, by widening the interval and narrowing it again.
// Pure arithmetic. Totals do not depend on the interval, since clocks and not ticks say how much time passed.
#pragma once

#include <stdint.h>

#include "platform/clock.h"

// How often the interval is reconsidered.
#define GOVERNOR_PERIOD_NS (200 * MILLISECOND_NS)
// What the kernel spends on delivering a signal or waking the ticker, which we cannot time ourselves.
#define GOVERNOR_WAKEUP_COST_NS (15 * MICROSECOND_NS)

typedef struct {
  int64_t requested_ns; // the interval that was asked for
  int64_t interval_ns;  // the one that the budget allows
  double target;        // share of wall time; 0 keeps the interval fixed
} governor;

// Sampling every `running_interval_ns` has just cost `overhead`, as a share of wall time.
void governor_adjust(governor *self, int64_t running_interval_ns, double overhead);
