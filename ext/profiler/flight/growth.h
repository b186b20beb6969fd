// The process's RSS over the last minute, and the stacks at which it grew.
#pragma once

#include "flight/stack_text.h"

enum { GROWTH_STACK_LIMIT = 24 };

typedef struct {
  int64_t from_bytes; // the lowest RSS of the last minute
  int64_t to_bytes;   // the RSS now, or RESIDENT_UNKNOWN
  int64_t span_ns;    // since it was last that low
} growth_summary;

// On the ticker, with platform/gc_lock.h. Copies the stack of a thread that may be growing the process.
void growth_probe(vm_thread thread);
// On the ticker. It was, by this much.
void growth_note(vm_thread thread, int64_t bytes);

// On the watchdog's thread, as are the next two. After a sleep, RSS is taken to have stayed as it was until now.
void growth_resume(int64_t now_ns);
growth_summary growth_measure(int64_t now_ns);
// The stacks that grew it since then, with their bytes. They last until the next call. Gives their number.
int growth_stacks(int64_t since_ns, stack_text *stacks, int64_t *bytes);

// Inside fork.
void growth_forget_parent(void);
