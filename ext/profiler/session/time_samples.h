// Records a sample of time in one session. Each kind of time in it gets a row, which the thread's ledger charges.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// These all return the number of ticks that they counted.
int64_t time_samples_record(session *self, const sample *seen);
int64_t time_samples_record_same_wait(session *self, const sample *seen);
// A fiber waits while its thread does other things, so its time bypasses the thread's ledger.
int64_t time_samples_record_fiber_wait(session *self, const sample *seen);
