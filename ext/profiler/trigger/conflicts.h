// Notices libraries that SIGPROF would hurt, by their names or by what the signal does to their system calls.
#pragma once

#include <stdbool.h>

// At load.
void conflicts_init(void);
// Signal handler. `context` is a ucontext_t. True if this signal was one interruption too many.
bool conflicts_note_signal(const void *context);
// With the GVL; safe in the job. Why signals are a bad idea in this process, or NULL.
const char *conflicts_find(void);
// Likewise. Whether a signal could crash the process, which no option may overrule.
bool conflicts_are_fatal(void);
