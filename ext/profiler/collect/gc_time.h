// Garbage collection time without a GC hook, which would slow every allocation. Ticks that land in the collector say
// where and on which thread; GC.stat(:time) says how much. It is moved out of the thread's CPU time, not added to it.
#pragma once

#include "threads/threads.h"

typedef enum { GC_NONE, GC_MARKING, GC_SWEEPING } gc_phase;

// At load.
void gc_time_init(void);
// With the GVL, when the sampler starts. `measured` is GC.measure_total_time.
void gc_time_start(bool measured);
// From a mark function, which runs on the thread that collects. Ruby has one collector and one total for all Ractors,
// so a collection that another one began is left out, its lazy sweeping included.
void gc_time_note_marking(void);
// Whether the latest collection is such a one. Ask after its pause: the mark function can run late in it.
bool gc_time_is_foreign(void);

// Anywhere, a signal handler included. What the collector is doing at this moment.
gc_phase gc_time_phase(void);

// With the GVL, right after a check of the thread's meters. `ticked_ns` is what its GC ticks stand for.
void gc_time_claim(tracked_thread *thread, int64_t ticked_ns);
