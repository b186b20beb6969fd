// Where every thread of the main Ractor is, for `profiler attach --snapshot` when no Ruby can run.
#pragma once

#include "base/buffer.h"

// On a thread that Ruby does not know. Gives a pprof with one sample for each thread. The label "gvl" is "held" or
// "awaited" where that applies. False if the holder's stack cannot be read. The caller clears `pprof` either way.
bool stuck_dump_take(buffer *pprof);
