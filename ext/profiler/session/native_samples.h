// Records a sample for a session with native frames. Its CPU time is divided among the C stacks that the signals saw.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "session/time_samples.h"

// Returns the number of ticks that it counted, as `time_samples_record` does.
int64_t native_samples_record(session *target, const sample *seen);
