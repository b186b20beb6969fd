// Lists every source of samples. No source may depend on the order in which they are called.
#include "collect/source.h"

// clang-format off
#define EACH_SOURCE(X) \
  X(allocations) X(delays) X(fibers) X(gc_events) X(gc_time) X(late_ticks) X(mallocs) X(native) X(noted_labels) \
  X(parked_fibers) X(ractors) X(rss) X(snapshots) X(thread_dump) X(unfinished) X(waits)
// clang-format on

#define DECLARE(name) extern const source name##_source;
#define LIST(name) &name##_source,
EACH_SOURCE(DECLARE)
const source *const sources[] = {EACH_SOURCE(LIST) NULL};
