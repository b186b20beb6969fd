// Dumps the stacks of the main Ractor's threads, for `profiler attach --snapshot` when no Ruby code can run.
#pragma once

#include "base/buffer.h"

// Fills `pprof` with one sample for each thread, whose label "gvl" is "held" or "awaited" where that applies. Returns
// false if the stack of the GVL's holder cannot be read. The caller clears `pprof` either way. Call this on a native
// thread that Ruby does not know.
bool stuck_dump_take(buffer *pprof);
