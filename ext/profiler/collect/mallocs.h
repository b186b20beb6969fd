// Samples malloc blocks, for sessions with `allocations` or `heap`. A malloc hook takes a snapshot of its own thread's
// stack. The allocations and frees reach the sessions later, in order, when the log is replayed.
// Everything here needs the GVL, and calls no Ruby.
#pragma once

#include <stdbool.h>

// Starts or stops the hooks, or changes their sampling rate, to suit the sessions. They are off unless `allowed`.
void mallocs_follow_sessions(bool allowed);
// Hands the sessions everything that the hooks have seen so far. It must not run during a collection.
void mallocs_drain(void);
