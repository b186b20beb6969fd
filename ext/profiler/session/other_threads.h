// Records the process's CPU time that no profiled thread accounts for: that of native threads, untracked Ractors and
// our own helpers. With native frames, that time gets C stacks. Everything here needs the GVL and calls no Ruby.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// Adds a row for each C stack. The rows get their CPU time in `other_threads_charge`.
void other_threads_record(session *target, const sample *seen);
// Call it at a cut, after the window's threads have been charged.
void other_threads_charge(session *self, int64_t now_ns);
