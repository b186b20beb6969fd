#include "store/stack_tree.h"

#include <string.h>

// 24 MB when full: room for 100,000 stacks that each differ in their last ten frames.
enum { NODE_LIMIT = 1 << 20, FRAME_LIMIT = 1 << 18 };

void stack_tree_init(stack_tree *self) {
  table_init(&self->nodes, sizeof(stack_node), sizeof(stack_node), NODE_LIMIT);
  table_init(&self->frames, sizeof(VALUE), sizeof(VALUE), FRAME_LIMIT);
  memset(self->last, 0, sizeof self->last);
}

void stack_tree_clear(stack_tree *self) {
  table_clear(&self->nodes);
  table_clear(&self->frames);
  stack_tree_init(self);
}

void stack_tree_mark(const stack_tree *self) {
  for (uint32_t index = 0; index < self->frames.count; index++) rb_gc_mark(*(VALUE *)table_at(&self->frames, index));
}

size_t stack_tree_bytes(const stack_tree *self) { return table_bytes(&self->nodes) + table_bytes(&self->frames); }

uint32_t stack_tree_child(stack_tree *self, uint32_t parent, VALUE frame, int line) {
  if (parent == TABLE_NONE) return TABLE_NONE;
  stack_node node = {.frame = frame, .line = line, .parent = parent};
  uint32_t index = table_find(&self->nodes, &node);
  if (index != TABLE_NONE) return index;
  if (self->nodes.count >= NODE_LIMIT || table_intern(&self->frames, &frame) == TABLE_NONE) return TABLE_NONE;
  return table_intern(&self->nodes, &node);
}

static inline uint32_t descend(stack_tree *self, int level, uint32_t parent, VALUE frame, int line) {
  if (level >= STACK_TREE_REMEMBERED_LEVELS) return stack_tree_child(self, parent, frame, line);
  stack_node *last = &self->last[level].node;
  if (last->frame != frame || last->line != line || last->parent != parent) {
    *last = (stack_node){.frame = frame, .line = line, .parent = parent};
    self->last[level].index = stack_tree_child(self, parent, frame, line);
  }
  return self->last[level].index;
}

uint32_t stack_tree_intern(stack_tree *self, const stack *walked, int max_depth) {
  if (walked->depth == 0) return stack_tree_child(self, STACK_ROOT, marker_frame(MARKER_BETWEEN_SAMPLES), 0);
  int cut_level = walked->depth > max_depth ? (max_depth - 1) / 2 : -1;
  uint32_t node = STACK_ROOT;
  for (int level = 0, at = walked->depth - 1; at >= 0; level++, at--) {
    if (level == cut_level) {
      node = descend(self, level, node, marker_frame(MARKER_TRUNCATED), 0);
      at -= walked->depth - max_depth;
    } else {
      node = descend(self, level, node, walked->frames[at], walked->lines[at]);
    }
  }
  return node;
}
