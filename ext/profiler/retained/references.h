// Lists the references that an object holds, with their names where they have any.
// These functions need the GVL, and the GC must be disabled. They call no Ruby method, so threads do not switch. They
// can raise NoMemoryError.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

// Call this once, when the extension loads.
void references_init(void);

// Visits the object's variables, members, items, keys and values, and a module's constants.
void references_each_named(VALUE object, edge_visitor *visit, void *data);
// Visits everything that the GC would mark. That includes the named references, but without their names.
void references_each(VALUE object, edge_visitor *visit, void *data);

// Returns the file in which a Proc was written, and sets `line`. Returns nil for any other object.
VALUE references_proc_file(VALUE object, int32_t *line);
