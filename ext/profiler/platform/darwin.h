// What the Mach kernel of macOS counts for this process and its threads. Elsewhere every reading fails.
// Every function here may run anywhere, a signal handler included, and keeps errno.
//
// Another thread is named by its 64-bit id, which is never reused, and not by its Mach port. A port's name is reused
// after its thread has ended, and a late reading would then send a message to whoever has that name.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What a failed read gives. It is the same as CPU_UNKNOWN, so platform/clock.c passes readings on as they are.
#define DARWIN_UNKNOWN INT64_C(-1)

typedef struct {
  int64_t cpu_ns;   // DARWIN_UNKNOWN if there is no such thread
  bool is_runnable; // on a core or waiting for one
} darwin_thread;

#ifdef HAVE_MACH

// The same number as Thread#native_thread_id.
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
