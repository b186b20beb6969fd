// Every source of samples, in the order that they are called.
// As they are marked, parked_fibers fills a cache of frames that exact must then empty.
#include "collect/source.h"

// clang-format off
#define EACH_SOURCE(X) \
  X(cpu) X(parked_fibers) X(exact) X(fibers) X(native) X(waits) X(gc_time) X(gc_events) X(allocations) X(ractors) \
  X(thread_dump)
// clang-format on

#define DECLARE(name) extern const source name##_source;
#define LIST(name) &name##_source,
EACH_SOURCE(DECLARE)
const source *const sources[] = {EACH_SOURCE(LIST) NULL};
