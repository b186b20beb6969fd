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
  PATH_ROOT,       // a root whose subject is its name, as a String
  PATH_MODULE,     // a root whose subject is a module, and whose edges are that module's variables
  PATH_SINGLETON,  // the same for the module's singleton class
  PATH_OBJECT,     // the subject is the class
  PATH_COLLECTION, // an Array or a Hash; the subject is the class
  PATH_PROC,       // the subject is the file
  PATH_DEEPER,
} path_kind;

typedef struct {
  VALUE subject;
  uint32_t parent; // TABLE_NONE for a root. It is always less than the node's own index.
  edge how;        // the edge from the parent
  int32_t line;    // a Proc's first line
  uint32_t kind;
  uint32_t unused; // keys are compared as bytes, so they must not have padding
} path_key;

typedef struct {
  path_key key;
  int64_t bytes; // the size of this node's own objects, without its descendants
  int64_t objects;
  uint32_t target;    // the node that this one is folded into, or its own index
  uint32_t last_name; // the name of the last named edge on the path
  uint16_t depth;
  bool is_recursive; // its nearest ancestor that is not a collection has the same class
} path_node;

typedef table path_tree;

void path_tree_init(path_tree *self);
// Returns the node that counts the key's objects, after any folding, or TABLE_NONE when out of memory.
uint32_t path_tree_step(path_tree *self, path_key key);

// The pointer is valid until the next `path_tree_step`.
static inline path_node *path_tree_at(const path_tree *self, uint32_t index) { return table_at(self, index); }
static inline bool path_is_root(const path_node *node) { return node->key.parent == TABLE_NONE; }
