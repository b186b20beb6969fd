// Finds the modules that are reachable from Object through constants, and the values of their constants and variables.
// Scanning the heap instead would also find modules that are garbage. The rules of retained/references.h apply.
#pragma once

#include "base/buffer.h"
#include "retained/address_set.h"
#include "retained/edge.h"

typedef struct {
  VALUE module;
  bool in_singleton; // the variable belongs to the module's singleton class
  bool is_profilers; // the module is Profiler, or is inside it
  edge how;
  VALUE value;
  VALUE module_name; // these two are Strings or nil, for sorting
  VALUE name;
} module_variable;

// A zeroed struct is empty.
typedef struct {
  buffer modules;   // VALUEs
  buffer variables; // module_variables, except the constants that hold those modules
} namespace;

// Fills the namespace, and adds the modules to `seen`. The variables are sorted by name, so that an object with two
// names gets the same one in every process. Returns false when out of memory.
bool namespace_read(namespace *self, address_set *seen);
void namespace_clear(namespace *self);
