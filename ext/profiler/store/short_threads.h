// Finds stacks for threads that ended between two ticks.
// A tick stands for a whole interval, so a short thread that got one has vouched for more time than it spent. That
// surplus is its credit, and unsampled threads that were started at the same place share out its stack by credit.
// They never take its labels: a stack may be an estimate, but a tenant or a span may not.
#pragma once

#include "store/recording.h"

void short_threads_init(table *donors);
// With the GVL, as a sampled thread ends.
void short_threads_donate(recording *self, uint32_t origin, uint32_t row_index, int64_t credit_ns);
// Once, when the window is over; needs no GVL. Rewrites rows in place, so they cannot be looked up afterwards.
void short_threads_adopt(recording *self);
