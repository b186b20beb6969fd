// Counts GC pauses over stretches of a program, for Profiler::GCTracker. It does not need the sampler.
// The hook only advances running totals; a measurement is the difference between two readings of them.
// So a pause costs the same however many measurements are open.
#pragma once

#include <ruby.h>

// Defines Native::GCTracker. Call after `gc_pauses_init`.
void gc_tracker_init(VALUE native);
