#include "retained/path_export.h"

#include "base/block.h"
#include "retained/path_names.h"

// docs/retained.md states these. They keep a profile under 20,000 paths.
enum { SMALLEST_PATH_BYTES = 1024, SMALLEST_PATH_SHARE = 20000 };
enum { OBJECTS, BYTES, VALUE_COUNT };

typedef struct exported_node {
  int64_t total[VALUE_COUNT]; // with its descendants
  int64_t small[VALUE_COUNT]; // of the children that are not kept
  bool is_kept;
  uint32_t texts_at;
  path_frames frames;
} exported_node;

static void add(int64_t *sum, const int64_t *values) {
  for (int at = 0; at < VALUE_COUNT; at++) sum[at] += values[at];
}

// The bytes of the whole tree.
static int64_t sum_up(path_export *self) {
  int64_t bytes = 0;
  for (uint32_t index = self->paths->count; index-- > 0;) {
    const path_node *node = path_tree_at(self->paths, index);
    add(self->nodes[index].total, (int64_t[]){node->objects, node->bytes});
    if (!path_is_root(node)) add(self->nodes[node->key.parent].total, self->nodes[index].total);
    bytes += node->bytes;
  }
  return bytes;
}

bool path_export_choose(path_export *self, const path_tree *paths) {
  *self = (path_export){.paths = paths, .nodes = block_new(paths->count * sizeof *self->nodes)};
  if (!self->nodes) return false;
  self->texts = rb_ary_new();
  int64_t least = sum_up(self) / SMALLEST_PATH_SHARE;
  if (least < SMALLEST_PATH_BYTES) least = SMALLEST_PATH_BYTES;
  VALUE symbols = Qnil;
  for (uint32_t index = 0; index < paths->count; index++) {
    const path_node *node = path_tree_at(paths, index);
    exported_node *exported = &self->nodes[index];
    exported->is_kept = exported->total[BYTES] >= least;
    if (exported->is_kept) {
      exported->texts_at = (uint32_t)RARRAY_LEN(self->texts);
      rb_ary_push(self->texts, path_names_subject(node));
      rb_ary_push(self->texts, path_names_edge(node, &symbols));
    } else if (!path_is_root(node)) {
      add(self->nodes[node->key.parent].small, exported->total);
    }
  }
  return true;
}

static named_node named(const path_export *self, uint32_t index) {
  long at = self->nodes[index].texts_at;
  return (named_node){path_tree_at(self->paths, index), RARRAY_AREF(self->texts, at), RARRAY_AREF(self->texts, at + 1)};
}

// From the leaf to the root, without the frames that are 0. Gives the depth.
static size_t stack_of(const path_export *self, uint32_t index, uint32_t *stack) {
  size_t depth = 0;
  if (self->nodes[index].frames.own) stack[depth++] = self->nodes[index].frames.own;
  for (; index != TABLE_NONE; index = path_tree_at(self->paths, index)->key.parent) {
    const path_frames *frames = &self->nodes[index].frames;
    if (frames->edge) stack[depth++] = frames->edge;
    if (frames->holder) stack[depth++] = frames->holder;
  }
  return depth;
}

void path_export_write(path_export *self, document *target, const document_label *labels, size_t label_count) {
  uint32_t stack[(2 * (PATH_DEPTH_LIMIT + 1)) + 2] = {path_names_marker(target, "(small paths)")};
  for (uint32_t index = 0; index < self->paths->count; index++) {
    const path_node *node = path_tree_at(self->paths, index);
    exported_node *exported = &self->nodes[index];
    if (!exported->is_kept) {
      bool is_lost = path_is_root(node) && exported->total[BYTES] > 0;
      if (is_lost) document_add_sample(target, stack, 1, exported->total, labels, label_count);
      continue;
    }
    named_node parent = path_is_root(node) ? (named_node){0} : named(self, node->key.parent);
    exported->frames = path_names_frames(target, named(self, index), parent);
    size_t depth = stack_of(self, index, stack + 1);
    const int64_t own[] = {node->objects, node->bytes};
    if (own[BYTES] > 0) document_add_sample(target, stack + 1, depth, own, labels, label_count);
    if (exported->small[BYTES] > 0) document_add_sample(target, stack, depth + 1, exported->small, labels, label_count);
  }
}

void path_export_clear(path_export *self) {
  if (self->nodes) block_free(self->nodes, self->paths->count * sizeof *self->nodes);
  self->nodes = NULL;
}
