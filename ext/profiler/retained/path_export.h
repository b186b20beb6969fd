// Turns a path tree into a document whose stacks are the paths. Paths too small to matter are summed with their
// siblings. There are two steps, because writing can load an encoding and switch threads, so it must wait until the GC
// is enabled again.
#pragma once

#include "pprof/document.h"
#include "retained/allocation_sites.h"
#include "retained/path_tree.h"

typedef struct {
  const path_tree *paths;
  struct exported_node *nodes; // by index in the tree
  VALUE texts;                 // the kept nodes' names; the GC marks them only if this struct is on the stack
} path_export;

// Chooses the nodes to keep, and collects their names. The GC must still be disabled. Returns false when out of memory.
bool path_export_choose(path_export *self, const path_tree *paths);
// Adds the samples. The document has two sample types: objects, then bytes. It can raise.
void path_export_write(path_export *self, document *target, const allocation_sites *sites);
// This is also safe on a zeroed struct.
void path_export_clear(path_export *self);
