// Every source of samples, in the order that they are called.
#include "collect/source.h"

extern const source cpu_source, exact_source, native_source, waits_source, gc_time_source, gc_events_source,
    allocations_source;

const source *const sources[] = {&cpu_source,     &exact_source,     &native_source,      &waits_source,
                                 &gc_time_source, &gc_events_source, &allocations_source, NULL};
