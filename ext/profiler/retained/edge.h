// An edge describes how one object, the holder, refers to another, the target.
#pragma once

#include <ruby.h>
#include <stdint.h>

typedef enum {
  EDGE_UNNAMED,
  EDGE_PART,  // the target counts as part of its holder, as the shared buffer of a String does
  EDGE_CLASS, // the holder's class
  EDGE_ITEM,
  EDGE_KEY,
  EDGE_VALUE,
  EDGE_SELF,          // a Proc's self
  EDGE_VARIABLE,      // a variable of any kind, a constant or a Struct's member. The name is an ID.
  EDGE_FIBER_STORAGE, // Fiber[key]. The name is an ID.
  EDGE_FIBER_LOCAL,   // Thread.current[key]. The name is as in heap_layout_serial_of.
} edge_kind;

typedef struct {
  uint32_t kind;
  uint32_t name; // 0 for the kinds that have none
} edge;

// A visitor can be called from inside a GC mark function, so it must not allocate Ruby objects, raise, or list
// references itself. The target can be an immediate value.
typedef void edge_visitor(void *data, VALUE target, edge how);

static inline edge edge_named(edge_kind kind, ID name) {
  return name && name <= UINT32_MAX ? (edge){kind, (uint32_t)name} : (edge){EDGE_UNNAMED, 0};
}
