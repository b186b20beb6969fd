// Asks the kernel's scheduler about a thread of this process. On Linux each call opens a file in /proc, and takes about
// 10 µs. macOS reports only the state. Both functions work on any thread, with or without the GVL.
#pragma once

#include "platform/clock.h"

typedef enum { SCHEDULER_UNKNOWN, SCHEDULER_RUNNABLE, SCHEDULER_ASLEEP } scheduler_state;

// Runnable means on a core or waiting for one.
scheduler_state scheduler_state_of(cpu_handle thread);
// Returns the thread's total time in the run queue, or CPU_UNKNOWN.
int64_t scheduler_run_delay_ns(cpu_handle thread);
