// What ticks at a thread that holds the GVL stand for, whether or not they are exact.
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "collect/gc_time.h"
#include "session/session.h"

// The time that some ticks stand for.
typedef struct {
  int64_t signal_ns;  // CPU, by SIGPROF
  int64_t ticker_ns;  // CPU, by the ticker
  int64_t stopped_ns; // the part of that for which the ticker found the thread without a core
  int64_t stalled_ns; // asleep while holding the GVL
} tick_weights;

// Whether CPU samples come only from SIGPROF while it is on, and not from the ticker as well.
void cpu_samples_trust_signals_alone(bool alone);
// A sample with only its times and its count of ticks filled in.
sample cpu_samples_weigh(tick_weights weights, gc_phase phase);

// Before a thread's samples are recorded, in this order. The first brings its meters up to the end of its latest run.
// The second finds out how much of its time off the CPU was spent waiting for a core.
void cpu_samples_check_meters(tracked_thread *thread);
void cpu_samples_classify(tracked_thread *thread);

// `count` samples have cost this much. After samples that were dear for the interval, ticks are skipped for as long.
void cpu_samples_note_cost(int64_t spent_ns, int64_t count);
// Anywhere.
bool cpu_samples_resting(int64_t now_ns);
