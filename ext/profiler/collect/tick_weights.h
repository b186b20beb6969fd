// Works out a tick's weight, which is the time that it stands for, and turns weights into the times of a sample.
// Everything here may run anywhere.
#pragma once

#include "platform/objects.h"
#include "session/sample.h"

// Returns the weights of CPU time that SIGPROF (`by_signal`) or the ticker found, in the given GC phase.
tick_weights tick_weights_of_cpu(const tracked_thread *thread, int64_t cpu_ns, bool by_signal, gc_phase phase);
tick_weights tick_weights_of_sleep(int64_t asleep_ns);
// `sign` is 1 or -1.
void tick_weights_add(tick_weights *sum, const tick_weights *part, int sign);
// Fills in the time of each kind. It leaves out `stayed_ns`.
void tick_weights_split(const tick_weights *weights, int64_t ns[TIME_KIND_COUNT]);

// Returns whether SIGPROF samples the thread, in addition to the ticker.
bool tick_weights_use_signals(const tracked_thread *thread);
