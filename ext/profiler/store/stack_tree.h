// Interns stacks in a prefix tree, so that a stack's id is the index of its leaf node. The tree pins its frames.
// Everything here needs the GVL and calls no Ruby, so it works in the job and in VM hooks.
#pragma once

#include "base/table.h"
#include "store/stack.h"

// The parent of a stack's outermost node.
#define STACK_ROOT (TABLE_NONE - 1)

// Most samples share all but their innermost frames with the previous sample. Those levels are cached, to save lookups.
enum { STACK_TREE_REMEMBERED_LEVELS = 256 };

typedef struct {
  uint32_t frame; // in `frames`
  int32_t line;
  uint32_t parent; // always a lower number, or STACK_ROOT
} stack_node;

typedef struct {
  table nodes;  // stack_node
  table frames; // each frame once, without its line, so that marking and naming cost per method and not per node
  struct {
    frame frame;
    uint32_t parent;
    uint32_t index;
  } last[STACK_TREE_REMEMBERED_LEVELS]; // the node last seen at each level
} stack_tree;

void stack_tree_init(stack_tree *self);
void stack_tree_clear(stack_tree *self);
void stack_tree_mark(const stack_tree *self);
size_t stack_tree_bytes(const stack_tree *self);

// These return TABLE_NONE when the tree is full, or if the parent is TABLE_NONE.
// A stack deeper than `max_depth` keeps both ends, with a marker between them.
uint32_t stack_tree_intern(stack_tree *self, const stack *walked, int max_depth);
uint32_t stack_tree_child(stack_tree *self, uint32_t parent, frame child);

static inline const frame *stack_tree_frame(const stack_tree *self, uint32_t index) {
  return table_at(&self->frames, index);
}
