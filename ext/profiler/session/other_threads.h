// The CPU time of the process that no profiled thread accounts for: native threads, other Ractors and our own helpers.
// With native frames it gets C stacks. Needs the GVL, and calls no Ruby.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// Adds rows that have no CPU time yet.
void other_threads_record(session *target, const sample *seen);
// As a window ends, after its threads have been charged.
void other_threads_charge(session *self, int64_t now_ns);
