// Names the frames of a path as a Ruby programmer would write them. A frame contains only names from code, and never
// data or an address.
#pragma once

#include "pprof/document.h"
#include "retained/path_tree.h"

// These two return a String or nil. The GC must have stayed disabled since the walk. They call no Ruby method.
VALUE path_names_subject(const path_node *node);
// `symbols` is a cache, which starts as nil.
VALUE path_names_edge(const path_node *node, VALUE *symbols);

typedef struct {
  const path_node *node; // NULL for the parent of a root
  VALUE subject;
  VALUE edge;
} named_node;

// Each field is a location in the document, or 0 for no frame. A path consists of the `holder` and `edge` of each of
// its nodes, followed by the `own` of the last node.
typedef struct {
  uint32_t holder; // "User", or "Hash values"
  uint32_t edge;   // "@name"
  uint32_t own;    // "String"
} path_frames;

// This can load an encoding, so it can switch threads and raise.
path_frames path_names_frames(document *target, named_node self, named_node parent);
uint32_t path_names_marker(document *target, const char *name);
