#include "platform/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "platform/darwin.h"

typedef enum { SOURCE_THREAD_CLOCK, SOURCE_THREAD_USAGE, SOURCE_PROCESS_USAGE } cpu_source;

static _Atomic cpu_source source;

static bool is_coarse;
static bool uses_mach; // for every thread's CPU time, so that two readings always come from the same counter

bool cpu_clock_is_coarse(void) { return is_coarse; }

int64_t clock_kernel_tick_ns(void) {
  if (is_coarse) return 10 * MILLISECOND_NS; // gVisor's tick, whatever it reports, and Mach's time slice
#ifdef HAVE_LINUX_THREAD_CLOCKS
  struct timespec tick;
  if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0) return tick.tv_nsec;
#endif
  return 4 * MILLISECOND_NS;
}

static int64_t usage_ns(int who) {
  struct rusage usage;
  if (getrusage(who, &usage) != 0) return CPU_UNKNOWN;
  return ((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND_NS) +
         ((usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND_NS);
}

// This avoids the process's CPU clock, which Linux advances only at kernel ticks while a CPU timer is armed.
int64_t cpu_clock_process_ns(void) { return usage_ns(RUSAGE_SELF); }

static int64_t thread_usage_ns(void) {
#if defined(RUSAGE_THREAD)
  // Linux's figure for a running thread is up to a kernel tick old. Asking for the process's brings it up to date.
  cpu_clock_process_ns();
  return usage_ns(RUSAGE_THREAD);
#elif defined(RUSAGE_LWP)
  return usage_ns(RUSAGE_LWP);
#else
  return CPU_UNKNOWN;
#endif
}

static int64_t posix_thread_clock_ns(void) {
#ifdef CLOCK_THREAD_CPUTIME_ID
  return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
#else
  return CPU_UNKNOWN;
#endif
}

static int64_t thread_clock_ns(void) { return uses_mach ? darwin_own_cpu_ns() : posix_thread_clock_ns(); }

// Checks that this thread's CPU time, read as another thread would read it, lies between two of its own readings.
static bool mach_answers(void) {
  int64_t before_ns = darwin_own_cpu_ns();
  int64_t outside_ns = darwin_thread_of(darwin_own_thread_id()).cpu_ns;
  return before_ns > 0 && before_ns <= outside_ns && outside_ns <= darwin_own_cpu_ns();
}

// Detects a coarse clock by spinning briefly. Such a clock can happen to advance during one try, so there are several.
void clock_init(void) {
  uses_mach = mach_answers();
  is_coarse = uses_mach; // Mach adds to a running thread's time only when that thread enters the kernel
  for (int tries = 0; tries < 3; tries++) {
    int64_t before_ns = thread_clock_ns();
    for (int64_t until_ns = clock_wall_ns() + (20 * MICROSECOND_NS); clock_wall_ns() < until_ns;) continue;
    is_coarse |= before_ns != CPU_UNKNOWN && thread_clock_ns() == before_ns;
  }
  cpu_clock_choose(false);
}

void cpu_clock_choose(bool force_getrusage) {
  bool has_clock = thread_clock_ns() != CPU_UNKNOWN;
  if (has_clock && !force_getrusage) {
    source = SOURCE_THREAD_CLOCK;
  } else if (thread_usage_ns() != CPU_UNKNOWN) {
    source = SOURCE_THREAD_USAGE;
  } else {
    // Sessions can switch between the two sources above, which count from the same zero. The process's total does not,
    // so it is used only when there is nothing else.
    source = has_clock ? SOURCE_THREAD_CLOCK : SOURCE_PROCESS_USAGE;
  }
}

const char *cpu_clock_name(void) {
  static const char *const names[] = {"thread_cputime", "getrusage", "getrusage_process"};
  return uses_mach && source == SOURCE_THREAD_CLOCK ? "mach" : names[source];
}

bool cpu_clock_is_per_thread(void) { return source != SOURCE_PROCESS_USAGE; }

int64_t cpu_clock_own_ns(void) {
  if (source == SOURCE_PROCESS_USAGE) return CPU_UNKNOWN;
  int64_t cpu_ns = source == SOURCE_THREAD_CLOCK ? thread_clock_ns() : CPU_UNKNOWN;
  return cpu_ns == CPU_UNKNOWN ? thread_usage_ns() : cpu_ns;
}

int64_t cpu_clock_cost_ns(void) {
  int64_t cpu_ns = posix_thread_clock_ns();
  return cpu_ns == CPU_UNKNOWN ? clock_wall_ns() : cpu_ns;
}

int64_t cpu_clock_own_sleeps(void) {
#if defined(RUSAGE_THREAD) && defined(HAVE_LINUX_THREAD_CLOCKS)
  struct rusage usage;
  if (getrusage(RUSAGE_THREAD, &usage) == 0) return usage.ru_nvcsw;
#endif
  return -1;
}

cpu_handle cpu_handle_own(void) {
  if (uses_mach) return darwin_own_thread_id();
#ifdef HAVE_PTHREAD_GETCPUCLOCKID
  clockid_t clock = 0;
  if (pthread_getcpuclockid(pthread_self(), &clock) == 0) return clock;
#endif
  return CPU_HANDLE_NONE;
}

cpu_handle cpu_handle_of(long native_thread_id) {
  if (uses_mach && darwin_thread_of(native_thread_id).cpu_ns != CPU_UNKNOWN) return native_thread_id;
#ifdef HAVE_LINUX_THREAD_CLOCKS
  // In Linux's ABI, a clock id is the inverted thread id followed by the bits for "one thread" and "scheduler time".
  clockid_t clock = (clockid_t)((~(unsigned)native_thread_id << 3U) | 6U);
  if (clock_read_ns(clock) != CPU_UNKNOWN) return clock;
#endif
  return CPU_HANDLE_NONE;
}

bool cpu_handle_usable(cpu_handle handle) { return handle != CPU_HANDLE_NONE && source == SOURCE_THREAD_CLOCK; }

int64_t cpu_handle_read_ns(cpu_handle handle) {
  return cpu_handle_usable(handle) ? cpu_handle_probe_ns(handle) : CPU_UNKNOWN;
}

int64_t cpu_handle_probe_ns(cpu_handle handle) {
  if (handle == CPU_HANDLE_NONE) return CPU_UNKNOWN;
  return uses_mach ? darwin_thread_of(handle).cpu_ns : clock_read_ns((clockid_t)handle);
}

long cpu_handle_thread_id(cpu_handle handle) {
#ifdef HAVE_LINUX_THREAD_CLOCKS
  if (handle != CPU_HANDLE_NONE) return ~(unsigned)handle >> 3U;
#else
  (void)handle;
#endif
  return 0;
}
