// The paths from the roots, as a prefix tree. Objects of one class that are reached in the same way share a node, which
// sums their sizes. A path that would repeat itself, as in a linked list or a tree, is folded into an earlier node.
// It does not mark the VALUEs in its keys, and calls no Ruby method.
#pragma once

#include <stdbool.h>

#include "base/table.h"
#include "retained/edge.h"

// docs/retained.md states these limits. Past either, objects are counted in a PATH_DEEPER node.
enum { PATH_DEPTH_LIMIT = 100, PATH_NODE_LIMIT = 1 << 19 };

typedef enum {
  PATH_ROOT,       // the subject is a String that names it
  PATH_MODULE,     // a root too: the subject is a module, whose variables are the edges
  PATH_SINGLETON,  // likewise for that module's singleton class
  PATH_OBJECT,     // the subject is the class
  PATH_COLLECTION, // likewise, for an Array or a Hash
  PATH_PROC,       // the subject is the file
  PATH_DEEPER,
} path_kind;

typedef struct {
  VALUE subject;
  uint32_t parent; // TABLE_NONE for a root. It is always less than the node's own index.
  edge how;        // from the parent
  int32_t line;    // of a Proc
  uint32_t kind;
  uint32_t unused; // a key may have no padding
} path_key;

typedef struct {
  path_key key;
  int64_t bytes; // of the objects at this very node
  int64_t objects;
  uint32_t target;    // the node that this one is folded into, or its own index
  uint32_t last_name; // of the last edge on the path that has one
  uint16_t depth;
  bool is_recursive; // its nearest ancestor, collections aside, is of the same class
} path_node;

typedef table path_tree;

void path_tree_init(path_tree *self);
// The node for the key's objects. TABLE_NONE when out of memory.
uint32_t path_tree_step(path_tree *self, path_key key);

// Valid until the next step.
static inline path_node *path_tree_at(const path_tree *self, uint32_t index) { return table_at(self, index); }
static inline bool path_is_root(const path_node *node) { return node->key.parent == TABLE_NONE; }
