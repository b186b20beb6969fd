// Estimates stacks for threads that ended between two ticks.
// A tick stands for a whole interval, so a short thread that got one was sampled for more time than it spent. Unsampled
// threads that were started from the same line take the stacks of such threads, in proportion to that surplus. They
// never take the labels, because a stack may be an estimate, but a tenant or a span must not be.
#pragma once

#include "store/recording.h"

// Call it with the GVL when a sampled thread ends.
void short_threads_add_stack(recording *self, uint32_t origin, uint32_t row_index, int64_t surplus_ns);
// Call it once, after the window has ended. It does not need the GVL. It rewrites the keys of rows in place, so rows
// cannot be looked up afterwards.
void short_threads_estimate(recording *self);
