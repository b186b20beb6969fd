// Turns a path tree into a document whose stacks are the paths. Paths too small to matter are summed with their
// siblings. It takes two steps, so that the second, which can load an encoding and switch threads, runs with the GC on
// again.
#pragma once

#include "pprof/document.h"
#include "retained/allocation_sites.h"
#include "retained/path_tree.h"

typedef struct {
  const path_tree *paths;
  struct exported_node *nodes; // by index in the tree
  VALUE texts;                 // the names of the nodes that are kept. The struct must be on the machine stack.
} path_export;

// With the GC still disabled. Chooses the nodes to keep, and takes their names. False when out of memory.
bool path_export_choose(path_export *self, const path_tree *paths);
// Adds the samples. The document has two sample types: objects, then bytes. It can raise.
void path_export_write(path_export *self, document *target, const allocation_sites *sites);
// Takes one that is all zero too.
void path_export_clear(path_export *self);
