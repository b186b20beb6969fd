// Reads the names that no API returns without running Ruby code: constants, captured locals, and the locals of a
// suspended fiber. They come from the VM's private structs, up to Ruby 4.0, and only after the survey has confirmed
// each layout on known objects. Otherwise these functions visit nothing, and the walk finds the same objects without
// names. They need the GVL, and call no Ruby method.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

// Runs the survey. `closures` holds two Procs that have captured different numbers of locals, and each local holds its
// own name as a Symbol. `fiber` is nil or a suspended Fiber that has `key` as both name and value in its fiber-locals
// and in its storage.
void heap_layout_survey(VALUE closures, VALUE fiber, VALUE key);

// Returns true for an instruction sequence, a method entry or a lexical scope, and false if the layout is unknown.
bool heap_layout_is_code(VALUE internal);

// Visits private and deprecated constants too, and triggers no autoload. Returns false if the layout is unknown. It can
// raise NoMemoryError.
bool heap_layout_each_constant(VALUE module, edge_visitor *visit, void *data);
// Visits nothing unless the internal object is an environment.
void heap_layout_each_captured_local(VALUE internal, edge_visitor *visit, void *data);
void heap_layout_each_fiber_local(VALUE fiber, edge_visitor *visit, void *data);
// Returns the Hash behind Fiber[], or nil.
VALUE heap_layout_fiber_storage(VALUE fiber);

// Returns the serial number of an ID, which is the key in a fiber's table of locals.
uint32_t heap_layout_serial_of(ID name);
