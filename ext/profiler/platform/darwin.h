// Reads the Mach kernel's counters for this process and its threads on macOS. On other systems every read fails.
// Every function here may run anywhere, including in a signal handler, and preserves errno.
//
// Another thread is identified by its 64-bit id, which is never reused, and not by its Mach port. A port's name is
// reused after its thread has ended, so a late read would send a message to the name's new owner.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A failed read returns this. It equals CPU_UNKNOWN, so platform/clock.c can pass readings on unchanged.
#define DARWIN_UNKNOWN INT64_C(-1)

typedef struct {
  int64_t cpu_ns;   // DARWIN_UNKNOWN if there is no such thread
  bool is_runnable; // on a core or waiting for one
} darwin_thread;

#ifdef HAVE_MACH

// Returns the same number as Thread#native_thread_id.
int64_t darwin_own_thread_id(void);
int64_t darwin_own_cpu_ns(void);
darwin_thread darwin_thread_of(int64_t id);
int64_t darwin_resident_bytes(void);

#else

static inline int64_t darwin_own_thread_id(void) { return 0; }
static inline int64_t darwin_own_cpu_ns(void) { return DARWIN_UNKNOWN; }
static inline darwin_thread darwin_thread_of(__attribute__((unused)) int64_t id) {
  return (darwin_thread){.cpu_ns = DARWIN_UNKNOWN};
}
static inline int64_t darwin_resident_bytes(void) { return DARWIN_UNKNOWN; }

#endif
