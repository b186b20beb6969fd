// Lists the references that an object holds, with a name for each where it has one.
// Needs the GVL, with the GC disabled. It calls no Ruby method, so threads do not switch. It can raise NoMemoryError.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

// At load.
void references_init(void);

// Variables, members, items, keys and values. For a module, its constants too.
void references_each_named(VALUE object, edge_visitor *visit, void *data);
// All that the GC would mark. The named ones come again, without their names.
void references_each(VALUE object, edge_visitor *visit, void *data);

// The file in which a Proc was written, or nil for any other object. `line` is set with it.
VALUE references_proc_file(VALUE object, int32_t *line);
