#include "store/stack_tree.h"

#include <stddef.h>
#include <string.h>

// A full tree takes 20 MB, and has room for 100,000 stacks that each differ in their innermost ten frames.
enum { NODE_LIMIT = 1 << 20, FRAME_LIMIT = 1 << 18 };

void stack_tree_init(stack_tree *self) {
  table_init(&self->nodes, sizeof(stack_node), sizeof(stack_node), NODE_LIMIT);
  table_init(&self->frames, offsetof(frame, line), sizeof(frame), FRAME_LIMIT);
  memset(self->last, 0, sizeof self->last);
}

void stack_tree_clear(stack_tree *self) {
  table_clear(&self->nodes);
  table_clear(&self->frames);
  stack_tree_init(self);
}

void stack_tree_mark(const stack_tree *self) {
  for (uint32_t index = 0; index < self->frames.count; index++) {
    rb_gc_mark(stack_tree_frame(self, index)->handle);
    rb_gc_mark(stack_tree_frame(self, index)->code);
  }
}

size_t stack_tree_bytes(const stack_tree *self) { return table_bytes(&self->nodes) + table_bytes(&self->frames); }

uint32_t stack_tree_child(stack_tree *self, uint32_t parent, frame child) {
  if (parent == TABLE_NONE) return TABLE_NONE;
  uint32_t known =
      (self->nodes.count < NODE_LIMIT ? table_intern(&self->frames, &child) : table_find(&self->frames, &child));
  return known == TABLE_NONE ? TABLE_NONE : table_intern(&self->nodes, &(stack_node){known, child.line, parent});
}

static inline uint32_t descend(stack_tree *self, int level, uint32_t parent, frame child) {
  if (level >= STACK_TREE_REMEMBERED_LEVELS) return stack_tree_child(self, parent, child);
  if (self->last[level].parent != parent || memcmp(&self->last[level].frame, &child, sizeof child) != 0) {
    self->last[level].frame = child;
    self->last[level].parent = parent;
    self->last[level].index = stack_tree_child(self, parent, child);
  }
  return self->last[level].index;
}

uint32_t stack_tree_intern(stack_tree *self, const stack *walked, int max_depth) {
  if (walked->depth == 0) return stack_tree_child(self, STACK_ROOT, marker_frame(MARKER_BETWEEN_SAMPLES));
  int cut_level = walked->depth > max_depth ? (max_depth - 1) / 2 : -1;
  uint32_t node = STACK_ROOT;
  for (int level = 0, at = walked->depth - 1; at >= 0; level++, at--) {
    if (level == cut_level) {
      node = descend(self, level, node, marker_frame(MARKER_TRUNCATED));
      at -= walked->depth - max_depth;
    } else {
      node = descend(self, level, node, walked->frames[at]);
    }
  }
  return node;
}
