// The names that no API gives without running Ruby code: constants, captured locals, and the locals of a fiber that is
// not running. They are read from the VM's structs, up to Ruby 4.0, and only after an experiment has confirmed each
// layout. Otherwise these functions visit nothing, and the walk finds the same objects without names.
// Needs the GVL. Calls no Ruby.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

// `closures` are two Procs that have captured different numbers of locals, each of which holds its own name as a
// Symbol. `fiber`, unless it is nil, is suspended, with `key` as the name and value of a local and of its storage.
void heap_layout_survey(VALUE closures, VALUE fiber, VALUE key);

// Whether it is an instruction sequence, a method entry or a lexical scope. False if that is not known.
bool heap_layout_is_code(VALUE internal);

// Private and deprecated ones too. It starts no autoload. False if they cannot be read. It can raise NoMemoryError.
bool heap_layout_each_constant(VALUE module, edge_visitor *visit, void *data);
// Visits nothing unless the internal object is an environment.
void heap_layout_each_captured_local(VALUE internal, edge_visitor *visit, void *data);
void heap_layout_each_fiber_local(VALUE fiber, edge_visitor *visit, void *data);
// The Hash behind Fiber[], or nil.
VALUE heap_layout_fiber_storage(VALUE fiber);

// A fiber's table knows a name only by this part of its ID.
uint32_t heap_layout_serial_of(ID name);
