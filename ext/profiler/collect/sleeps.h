// On Ruby 3.1 no hook says when a thread sleeps, but the kernel counts how often it did. That count tells waiting for a
// core from waiting for something else, and what the sleeps cost in CPU. Needs the GVL, and calls no Ruby.
#pragma once

#include "threads/threads.h"

// One thread's.
typedef struct {
  int64_t count;           // its voluntary context switches at the last review, or -1
  int64_t off_cpu_ns;      // its time off the CPU then
  _Atomic int64_t lost_ns; // since then, its time off the CPU between ticks that found it holding the GVL
} sleeps;

void sleeps_start(sleeps *self, const tracked_thread *thread);
// After a check of the meters. `charged` if some of the time since the last review is already known as a wait.
void sleeps_review(sleeps *self, tracked_thread *thread, bool charged);
