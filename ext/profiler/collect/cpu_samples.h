// Weighs the ticks that found a thread holding the GVL, whether or not they took a snapshot.
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "platform/objects.h"
#include "session/sample.h"

// The time that some ticks stand for.
typedef struct {
  int64_t signal_ns;  // CPU, by SIGPROF
  int64_t ticker_ns;  // CPU, by the ticker
  int64_t stopped_ns; // the part of that for which the ticker found the thread without a core
  int64_t stalled_ns; // asleep while holding the GVL
} tick_weights;

// A sample with only its thread, its times and its count of ticks filled in.
sample cpu_samples_weigh(tracked_thread *thread, tick_weights weights, gc_phase phase);
// Before the thread's meters are checked. Where its CPU clock cannot be read, SIGPROF advances it, or else this does.
void cpu_samples_advance_clock(tracked_thread *thread);

// `count` samples have cost this much. If each took over half an interval, ticks are skipped for as long again.
void cpu_samples_note_cost(int64_t spent_ns, int64_t count);
// Anywhere.
bool cpu_samples_resting(int64_t now_ns);
// Whether SIGPROF samples the thread, beside the ticker.
bool cpu_samples_use_signals(const tracked_thread *thread);
