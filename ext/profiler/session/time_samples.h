// Records a sample of time in one session: a row for each kind of time in it, charged through the thread's ledger.
// Needs the GVL, and calls no Ruby.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// All give the number of ticks that they counted.
int64_t time_samples_record(session *self, const sample *seen);
int64_t time_samples_record_same_wait(session *self, const sample *seen);
// A fiber waits beside its thread, so its time goes past the ledger.
int64_t time_samples_record_fiber_wait(session *self, const sample *seen);
