#include "retained/path_export.h"

#include <string.h>
#include <unistd.h>

#include "base/block.h"
#include "retained/path_names.h"
#include "store/label_names.h"

// These limits keep a profile under 20,000 paths. docs/retained.md states them.
enum { SMALLEST_PATH_BYTES = 1024, SMALLEST_PATH_SHARE = 20000 };
// A stack has up to two frames for each node of the deepest path, and one for its leaf.
enum { STACK_LIMIT = (2 * (PATH_DEPTH_LIMIT + 2)) + 1 };
enum { OBJECTS, BYTES, SUM_COUNT };

typedef struct exported_node {
  int64_t total[SUM_COUNT];     // the node and all its descendants
  int64_t small[SUM_COUNT];     // its children that are too small to keep
  int64_t estimated[SUM_COUNT]; // the sum of its allocation sites' estimates
  int64_t written[SUM_COUNT];   // what has been written in samples that have a site
  bool is_kept;
  uint32_t texts_at;
  path_frames frames;
} exported_node;

static void add(int64_t *sum, const int64_t *values) {
  for (int at = 0; at < SUM_COUNT; at++) sum[at] += values[at];
}

// Fills in each node's total, and returns the bytes of the whole tree.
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

// Writes the path's frames from the leaf to the root, skipping those that are 0. Returns the depth.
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

static uint32_t text_of(document *target, const char *text) { return document_string(target, text, strlen(text)); }

static void add_frames(path_export *self, document *target) {
  for (uint32_t index = 0; index < self->paths->count; index++) {
    const path_node *node = path_tree_at(self->paths, index);
    if (!self->nodes[index].is_kept) continue;
    named_node parent = path_is_root(node) ? (named_node){0} : named(self, node->key.parent);
    self->nodes[index].frames = path_names_frames(target, named(self, index), parent);
  }
}

// A path's size is exact, so estimates that add up to more are scaled down to it.
static int64_t scaled(int64_t estimate, int64_t all_estimates, int64_t exact) {
  return all_estimates > exact ? (int64_t)((double)estimate / (double)all_estimates * (double)exact) : estimate;
}

static void add_sited_samples(path_export *self, document *target, const allocation_sites *sites, document_label pid) {
  for (uint32_t at = 0; at < sites->shares.count; at++) {
    const site_share *share = table_at(&sites->shares, at);
    add(self->nodes[share->node].estimated, (int64_t[]){share->objects, share->bytes});
  }
  for (uint32_t at = 0; at < sites->shares.count; at++) {
    const site_share *share = table_at(&sites->shares, at);
    const path_node *node = path_tree_at(self->paths, share->node);
    exported_node *exported = &self->nodes[share->node];
    if (!exported->is_kept) continue;
    int64_t values[] = {scaled(share->objects, exported->estimated[OBJECTS], node->objects),
                        scaled(share->bytes, exported->estimated[BYTES], node->bytes)};
    add(exported->written, values);
    document_label labels[] = {
        pid,
        {.key = text_of(target, "allocated at"), .text = text_of(target, pool_at(&sites->texts, share->site, NULL))}};
    uint32_t stack[STACK_LIMIT];
    document_add_sample(target, stack, stack_of(self, share->node, stack), values, labels, 2);
  }
}

void path_export_write(path_export *self, document *target, const allocation_sites *sites) {
  document_label pid = {.key = text_of(target, LABEL_KEY_TEXTS[KEY_PID]), .number = getpid()};
  add_frames(self, target);
  add_sited_samples(self, target, sites, pid);
  uint32_t stack[STACK_LIMIT + 1] = {path_names_marker(target, "(small paths)")};
  for (uint32_t index = 0; index < self->paths->count; index++) {
    const path_node *node = path_tree_at(self->paths, index);
    const exported_node *exported = &self->nodes[index];
    if (!exported->is_kept) {
      if (path_is_root(node) && exported->total[BYTES] > 0)
        document_add_sample(target, stack, 1, exported->total, &pid, 1);
      continue;
    }
    size_t depth = stack_of(self, index, stack + 1);
    const int64_t rest[] = {node->objects - exported->written[OBJECTS], node->bytes - exported->written[BYTES]};
    if (rest[OBJECTS] || rest[BYTES]) document_add_sample(target, stack + 1, depth, rest, &pid, 1);
    if (exported->small[BYTES] > 0) document_add_sample(target, stack, depth + 1, exported->small, &pid, 1);
  }
}

void path_export_clear(path_export *self) {
  if (self->nodes) block_free(self->nodes, self->paths->count * sizeof *self->nodes);
  self->nodes = NULL;
}
