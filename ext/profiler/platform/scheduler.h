// What the kernel's scheduler knows about a thread of this process. Linux says through /proc, where each call opens a
// file and takes about 10 µs. macOS gives only the state. Both functions work on any thread, with or without the GVL.
#pragma once

#include "platform/clock.h"

typedef enum { SCHEDULER_UNKNOWN, SCHEDULER_RUNNABLE, SCHEDULER_ASLEEP } scheduler_state;

// Runnable means on a core or waiting for one.
scheduler_state scheduler_state_of(cpu_handle thread);
// How long the thread has waited for a core in all its life, or CPU_UNKNOWN.
int64_t scheduler_run_delay_ns(cpu_handle thread);
