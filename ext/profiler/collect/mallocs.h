// A source of samples of malloc blocks, for sessions with `allocations` or `heap`. A hook takes a snapshot of its own
// thread's stack. The blocks' allocations and frees then reach the sessions in their order, when the log is read.
// Everything here needs the GVL, and calls no Ruby.
#pragma once

#include <stdbool.h>

// Starts the hooks, changes their pace or stops them, as the sessions ask. They are off unless `allowed`.
void mallocs_follow_sessions(bool allowed);
// Hands the sessions all that the hooks have seen so far. Not during a collection.
void mallocs_drain(void);
