// Records a sample of time in one session: a row for each kind of time in it, charged through the thread's ledger.
// Needs the GVL, and calls no Ruby.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// Gives the number of ticks that it counted.
int64_t time_samples_record(session *self, const sample *seen);
