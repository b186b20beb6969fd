// Records a sample for a session with native frames: its CPU time is shared among the C stacks that the signals saw.
// Needs the GVL, and calls no Ruby.
#pragma once

#include "session/time_samples.h"

// As `time_samples_record`.
int64_t native_samples_record(session *target, const sample *seen);
