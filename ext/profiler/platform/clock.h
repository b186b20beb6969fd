// Wall clocks, and the chain of CPU clocks. Every function here may run anywhere, a signal handler included.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

// What a failed read gives, so that it is never mistaken for zero.
#define CPU_UNKNOWN INT64_C(-1)

// Lets one thread read another's CPU clock. Reading it after that thread has ended is safe.
typedef int64_t cpu_handle;
#define CPU_HANDLE_NONE INT64_MAX

static inline int64_t min_ns(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_ns(int64_t a, int64_t b) { return a > b ? a : b; }
// amount * part / whole, without overflow.
static inline int64_t share_ns(int64_t amount, int64_t part, int64_t whole) {
  return whole > 0 ? (int64_t)((double)amount * ((double)part / (double)whole)) : 0;
}

static inline int64_t clock_read_ns(clockid_t clock) {
  struct timespec time;
  return clock_gettime(clock, &time) == 0 ? (time.tv_sec * SECOND_NS) + time.tv_nsec : CPU_UNKNOWN;
}
static inline int64_t clock_wall_ns(void) { return clock_read_ns(CLOCK_MONOTONIC); }
static inline int64_t clock_epoch_ns(void) { return clock_read_ns(CLOCK_REALTIME); }

// At load.
void clock_init(void);
// The shortest interval that a CPU timer can keep.
int64_t clock_kernel_tick_ns(void);
// Whether threads' CPU clocks move only at those ticks, as under gVisor and on macOS. Such a clock can stand
// still as its thread runs.
bool cpu_clock_is_coarse(void);

// Picks the best source that really answers: a clock that compiles can still fail with EINVAL.
void cpu_clock_choose(bool force_getrusage);
const char *cpu_clock_name(void);
// False when only the process's total is known, which then has to be shared out by ticks.
bool cpu_clock_is_per_thread(void);

int64_t cpu_clock_own_ns(void);
int64_t cpu_clock_process_ns(void);
// For timing our own work, so that waiting for a core does not count. It is the wall clock if there is no better.
int64_t cpu_clock_cost_ns(void);
// How often the calling thread has gone to sleep, or -1 where the system does not say.
int64_t cpu_clock_own_sleeps(void);

cpu_handle cpu_handle_own(void);
// From Thread#native_thread_id.
cpu_handle cpu_handle_of(long native_thread_id);
bool cpu_handle_usable(cpu_handle handle);
int64_t cpu_handle_read_ns(cpu_handle handle);
// The same, whichever source was chosen: for telling whether the thread runs, and not how long.
int64_t cpu_handle_probe_ns(cpu_handle handle);
// Linux's id of the thread, or 0.
long cpu_handle_thread_id(cpu_handle handle);
