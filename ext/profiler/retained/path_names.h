// The frames of a path, as a Ruby programmer would say them. They hold names from code, and never data or an address.
#pragma once

#include "pprof/document.h"
#include "retained/path_tree.h"

// These two give a String or nil. They need the GC to have been disabled since the walk, and call no Ruby method.
VALUE path_names_subject(const path_node *node);
// `symbols` is a cache, which starts as nil.
VALUE path_names_edge(const path_node *node, VALUE *symbols);

typedef struct {
  const path_node *node; // NULL for the parent of a root
  VALUE subject;
  VALUE edge;
} named_node;

// Locations of a document, or 0. A path is the `holder` and `edge` of each of its nodes, then the `own` of the last.
typedef struct {
  uint32_t holder; // "User", or "Hash values"
  uint32_t edge;   // "@name"
  uint32_t own;    // "String"
} path_frames;

// It can load an encoding, and so switch threads and raise.
path_frames path_names_frames(document *target, named_node self, named_node parent);
uint32_t path_names_marker(document *target, const char *name);
