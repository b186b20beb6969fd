// Turns a recording's frames into the names, files and lines of a document.
#pragma once

#include "pprof/document.h"
#include "store/stack_tree.h"

// Texts are the document's.
typedef struct {
  document_function function;
  bool has_class;
  uint32_t location; // for a native frame, which needs nothing else; otherwise 0
} named_frame;

// With the GVL; they allocate, and may raise.
named_frame frame_names_of(document *target, frame subject);
// `klass` is as in `recorded_class`. Gives a text of the document.
uint32_t frame_names_of_class(document *target, VALUE klass);

// Without the GVL.
named_frame frame_names_of_marker(document *target, marker which);
