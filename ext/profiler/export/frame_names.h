// Turns a recording's frames into the names, files and lines of a document.
#pragma once

#include "pprof/document.h"
#include "store/stack_tree.h"

// The string ids refer to the target document.
typedef struct {
  document_function function;
  bool has_class;
  uint32_t location; // for a native frame, which needs nothing else; otherwise 0
} named_frame;

// These two need the GVL. They allocate objects, and may raise.
named_frame frame_names_of(document *target, frame subject);
// `klass` is as in `recorded_class`. Returns a string id of the document.
uint32_t frame_names_of_class(document *target, VALUE klass);

// Needs no GVL.
named_frame frame_names_of_marker(document *target, marker which);
