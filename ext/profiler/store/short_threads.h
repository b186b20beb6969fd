// Finds stacks for threads that ended between two ticks.
// A tick stands for a whole interval, so a short thread that got one was sampled for more time than it spent. Unsampled
// threads that were started at the same line take the stacks of such threads, in proportion to that surplus.
// They never take its labels: a stack may be an estimate, but a tenant or a span may not.
#pragma once

#include "store/recording.h"

// With the GVL, as a sampled thread ends.
void short_threads_add_stack(recording *self, uint32_t origin, uint32_t row_index, int64_t surplus_ns);
// Once, when the window is over; needs no GVL. Rewrites rows in place, so they cannot be looked up afterwards.
void short_threads_estimate(recording *self);
