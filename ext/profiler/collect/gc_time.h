// Garbage collection time without a GC hook, which would slow every allocation. Ticks that land in the collector say
// where and on which thread; GC.stat(:time) says how much. It is moved out of the thread's CPU time, not added to it.
#pragma once

#include "threads/threads.h"

// Whether another Ractor began the latest collection. Ask after its pause, since this is learnt while it marks.
bool gc_time_is_foreign(void);

// With the GVL, right after a check of the thread's meters. `ticked_ns` is what its GC ticks stand for.
void gc_time_claim(tracked_thread *thread, int64_t ticked_ns);
