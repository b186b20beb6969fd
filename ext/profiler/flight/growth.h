// Tracks the process's RSS over the last minute, and the stacks at which it grew.
#pragma once

#include "flight/stack_text.h"

enum { GROWTH_STACK_LIMIT = 24 };

typedef struct {
  int64_t from_bytes; // the lowest RSS of the last minute
  int64_t to_bytes;   // the RSS now, or RESIDENT_UNKNOWN
  int64_t span_ns;    // the time since RSS was last that low
} growth_summary;

// Keeps a copy of the frames, root first, of a thread that may be growing the RSS. The ticker calls this.
void growth_probe(vm_thread thread, const raw_frame *frames, int count);
// Charges this much growth to the thread's last copied stack. The ticker calls this too.
void growth_note(vm_thread thread, int64_t bytes);

// The next three functions run on the watchdog thread. This one is called after it was parked, and assumes that RSS did
// not change in the meantime.
void growth_resume(int64_t now_ns);
growth_summary growth_measure(int64_t now_ns);
// Fills in the stacks that grew the RSS after `since_ns`, with their bytes, and returns their number. They are valid
// until the next call.
int growth_stacks(int64_t since_ns, stack_text *stacks, int64_t *bytes);

// Runs in the child, inside fork.
void growth_forget_parent(void);
