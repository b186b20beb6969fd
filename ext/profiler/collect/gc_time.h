// Measures GC time without a GC hook, which would slow every allocation. Ticks that land in the GC say where and on
// which thread, and GC.stat(:time) says how much. That time is a part of the thread's CPU time, not an addition to it.
#pragma once

#include "threads/threads.h"

// May run anywhere. Returns whether another Ractor began the latest collection, which we learn during its marking.
bool gc_time_is_foreign(void);
// May run anywhere. Notes that ticks with this total weight found the thread in the GC.
void gc_time_note_ticks(tracked_thread *thread, int64_t ticked_ns);
// Moves the thread's share of recent GC time to its GC meter. Call it with the GVL, right after a check of its meters.
void gc_time_claim(tracked_thread *thread);
