// Garbage collection time without a GC hook, which would slow every allocation. Ticks that land in the collector say
// where and on which thread; GC.stat(:time) says how much. It is moved out of the thread's CPU time, not added to it.
#pragma once

#include "threads/threads.h"

// Anywhere. Whether another Ractor began the latest collection, which is learnt as that marks.
bool gc_time_is_foreign(void);
// Anywhere. Ticks that stand for this much time have found the thread in the collector.
void gc_time_note_ticks(tracked_thread *thread, int64_t ticked_ns);
// With the GVL, right after a check of the thread's meters.
void gc_time_claim(tracked_thread *thread);
