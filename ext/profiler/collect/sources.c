// Every source of samples, in the order that they are called.
#include "collect/source.h"

#define EACH_SOURCE(X) X(cpu) X(exact) X(native) X(waits) X(gc_time) X(gc_events) X(allocations)

#define DECLARE(name) extern const source name##_source;
#define LIST(name) &name##_source,
EACH_SOURCE(DECLARE)
const source *const sources[] = {EACH_SOURCE(LIST) NULL};
