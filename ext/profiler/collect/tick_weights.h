// Says how much time a tick stands for, and turns that into the times of a sample. Everything here may run anywhere.
#pragma once

#include "platform/objects.h"
#include "session/sample.h"

// For CPU time that SIGPROF or else the ticker found, in that phase of a collection.
tick_weights tick_weights_of_cpu(const tracked_thread *thread, int64_t cpu_ns, bool by_signal, gc_phase phase);
tick_weights tick_weights_of_sleep(int64_t asleep_ns);
// `sign` is 1 or -1.
void tick_weights_add(tick_weights *sum, const tick_weights *part, int sign);
// Fills in the time of each kind but that of a stay.
void tick_weights_split(const tick_weights *weights, int64_t ns[TIME_KIND_COUNT]);

// Whether SIGPROF samples the thread, beside the ticker.
bool tick_weights_use_signals(const tracked_thread *thread);
