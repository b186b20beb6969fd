// Tells the ticker whether another thread is running, from its CPU clock and, where that is not enough, from the
// kernel's scheduler. It makes system calls, so the caller should hold no lock.
#pragma once

#include "threads/threads.h"

typedef enum {
  ACTIVITY_UNKNOWN, // its clock cannot be read
  ACTIVITY_ASLEEP,
  ACTIVITY_RUNNABLE, // it waits for a core, perhaps for the very one that the ticker took
  ACTIVITY_ON_CORE,
} activity_kind;

typedef struct {
  activity_kind kind;
  int64_t clock_ns; // its CPU clock, or CPU_UNKNOWN if that cannot show whether it has run
  int64_t cpu_ns;   // unless it is asleep: the CPU time that this tick stands for
  int64_t lost_ns;  // its time off the CPU since the last tick, if both ticks found it runnable with the GVL
} activity;

activity activity_of(tracked_thread *thread, int64_t slot_ns, bool holds_gvl);
