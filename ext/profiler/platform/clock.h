// Reads wall clocks and CPU clocks, with fallbacks for systems that lack a thread's CPU clock. Every function here may
// run anywhere, including in a signal handler.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

// A failed read returns this, so that it is never mistaken for zero.
#define CPU_UNKNOWN INT64_C(-1)

// Lets one thread read another's CPU clock. Reading it after that thread has ended is safe.
typedef int64_t cpu_handle;
#define CPU_HANDLE_NONE INT64_MAX

static inline int64_t min_ns(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_ns(int64_t a, int64_t b) { return a > b ? a : b; }
// Returns amount * part / whole, without overflow.
static inline int64_t share_ns(int64_t amount, int64_t part, int64_t whole) {
  return whole > 0 ? (int64_t)((double)amount * ((double)part / (double)whole)) : 0;
}

static inline int64_t clock_read_ns(clockid_t clock) {
  struct timespec time;
  return clock_gettime(clock, &time) == 0 ? (time.tv_sec * SECOND_NS) + time.tv_nsec : CPU_UNKNOWN;
}
static inline int64_t clock_wall_ns(void) { return clock_read_ns(CLOCK_MONOTONIC); }
static inline int64_t clock_epoch_ns(void) { return clock_read_ns(CLOCK_REALTIME); }

// Call it once, at load.
void clock_init(void);
// Returns the length of the kernel's tick, which is the shortest interval at which a CPU timer can fire.
int64_t clock_kernel_tick_ns(void);
// Returns whether threads' CPU clocks advance only at kernel ticks, as under gVisor and on macOS. Such a clock can
// stand still while its thread runs.
bool cpu_clock_is_coarse(void);

// Picks the best source of CPU time that works at run time, because a clock that compiles can still fail with EINVAL.
void cpu_clock_choose(bool force_getrusage);
const char *cpu_clock_name(void);
// Returns false when only the process's total is known. That total is then divided among threads by their ticks.
bool cpu_clock_is_per_thread(void);

int64_t cpu_clock_own_ns(void);
int64_t cpu_clock_process_ns(void);
// Use this to time the profiler's own work, so that waiting for a core does not count. It falls back to the wall clock.
int64_t cpu_clock_cost_ns(void);
// Returns the calling thread's number of voluntary context switches, or -1 where the system does not report it.
int64_t cpu_clock_own_sleeps(void);

cpu_handle cpu_handle_own(void);
// The argument is the value of Thread#native_thread_id.
cpu_handle cpu_handle_of(long native_thread_id);
bool cpu_handle_usable(cpu_handle handle);
int64_t cpu_handle_read_ns(cpu_handle handle);
// Like `cpu_handle_read_ns`, but works whichever source was chosen. Use it to tell whether the thread is running, not
// to measure its time.
int64_t cpu_handle_probe_ns(cpu_handle handle);
// Returns the Linux thread id, or 0.
long cpu_handle_thread_id(cpu_handle handle);
