#include "retained/allocation_sites.h"

#include <ruby/debug.h>
#include <stdio.h>
#include <string.h>

#include "pprof/document.internal.h"
#include "session/sessions.h"

// Strings this large are too rare for sampling by count to find, so we use the samples of their malloc blocks.
enum { LARGE_STRING_BYTES = 1 << 16, SITE_LIMIT_BYTES = 1024, TEXT_LIMIT_BYTES = 4 << 20 };

typedef struct {
  uint64_t address;
  live_object sample;
} sampled_object;

typedef struct {
  uint64_t key; // the address of the file's name
  bool is_known;
  bool is_application;
} known_file;

typedef struct {
  const char *file;
  size_t length;
  int64_t line;
} place;

static void add_weight(void *total, const live_object *sample) { *(int64_t *)total += live_object_bytes(sample); }

static void add_sample(void *data, const live_object *sample) {
  allocation_sites *self = data;
  self->has_blocks |= sample->is_block;
  uint32_t index = sample->is_block ? TABLE_NONE : table_intern(&self->sampled, &(uint64_t){sample->address});
  if (index == TABLE_NONE) return;
  ((sampled_object *)table_at(&self->sampled, index))->sample = *sample;
  address_set_add(&self->addresses, sample->address);
}

void allocation_sites_init(allocation_sites *self) {
  *self = (allocation_sites){0};
  table_init(&self->shares, 2 * sizeof(uint32_t), sizeof(site_share), UINT32_MAX);
  pool_init(&self->texts, UINT32_MAX, TEXT_LIMIT_BYTES);
  address_set_init(&self->addresses);
  table_init(&self->sampled, sizeof(uint64_t), sizeof(sampled_object), UINT32_MAX);
  table_init(&self->files, sizeof(uint64_t), sizeof(known_file), UINT32_MAX);
  int64_t most = 0;
  for (const session *each = sessions_first(); each; each = each->next) {
    int64_t total = 0;
    if (each->heap) heap_each_live(each->heap, add_weight, &total);
    if (total <= most) continue;
    most = total;
    self->source = each;
  }
  if (self->source) heap_each_live(self->source->heap, add_sample, self);
}

void allocation_sites_clear(allocation_sites *self) {
  table_clear(&self->shares);
  pool_clear(&self->texts);
  address_set_clear(&self->addresses);
  table_clear(&self->sampled);
  table_clear(&self->files);
}

static bool contains(place where, const char *part) { return memmem(where.file, where.length, part, strlen(part)); }

// Decides from the file's path alone, as the reports do. A file under bin/ is usually a gem's binstub.
static bool is_in_application(allocation_sites *self, place where) {
  static const char *const libraries[] = {"/gems/", "/lib/ruby/", "/share/ruby", "/lib/profiler/", "/bin/"};
  uint32_t index = table_intern(&self->files, &(uint64_t){(uintptr_t)where.file});
  known_file *file = index == TABLE_NONE ? &(known_file){0} : table_at(&self->files, index);
  if (!file->is_known) file->is_application = where.file[0] != '<' && where.file[0] != '(';
  for (size_t at = 0; !file->is_known && at < sizeof libraries / sizeof *libraries; at++) {
    if (contains(where, libraries[at])) file->is_application = false;
  }
  file->is_known = true;
  return file->is_application;
}

// Call this for each frame, starting at the leaf. It chooses the application's innermost line, or else the innermost
// line of all. Returns true once the choice is final.
static bool offer(allocation_sites *self, place *chosen, place where) {
  if (where.length == 0 || where.line <= 0) return false;
  bool is_final = is_in_application(self, where);
  if (is_final || !chosen->file) *chosen = where;
  return is_final;
}

// Finds the site of an object that was allocated since the last flush.
static place place_in_window(allocation_sites *self, uint32_t row_index) {
  const recording *window = self->source->window;
  place chosen = {0};
  uint32_t index =
      row_index < window->rows.count ? ((const row *)table_at(&window->rows, row_index))->key.stack : TABLE_NONE;
  while (index < window->stacks.nodes.count) {
    const stack_node *node = table_at(&window->stacks.nodes, index);
    const frame *own = stack_tree_frame(&window->stacks, node->frame);
    VALUE code = own->code ? own->code : own->handle;
    VALUE file = RB_TYPE_P(code, T_IMEMO) ? rb_profile_frame_path(code) : Qnil;
    if (!NIL_P(file) && !NIL_P(rb_profile_frame_absolute_path(code))) file = rb_profile_frame_absolute_path(code);
    if (!NIL_P(file) && offer(self, &chosen, (place){RSTRING_PTR(file), RSTRING_LEN(file), node->line})) break;
    index = node->parent;
  }
  return chosen;
}

static place place_in_document(allocation_sites *self, const document *names, document_key key) {
  place chosen = {0};
  size_t depth = 0;
  const uint32_t *stack = key.stack == DOCUMENT_NO_KEY.stack ? NULL : document_stack_at(names, key.stack, &depth);
  for (size_t level = 0; level < depth; level++) {
    size_t line_count = 0;
    const document_location *location = document_location_at(names, stack[level], &line_count);
    if (location->mapping || line_count == 0) continue;
    const document_function *function = table_at(&names->functions, (uint32_t)location->lines[0].function - 1);
    place where = {.line = location->lines[0].line};
    where.file = pool_at(&names->strings, function->file, &where.length);
    if (offer(self, &chosen, where)) break;
  }
  return chosen;
}

// While another thread is still exporting the latest snapshot, only the objects of earlier windows have names.
static place place_of(allocation_sites *self, const live_object *sample) {
  if (!sample->counted) return place_in_window(self, sample->place);
  const heap_snapshot *latest = heap_latest_snapshot(self->source->heap);
  if (latest && latest->named) return place_in_document(self, latest->names, latest->keys[sample->place]);
  if (!latest || !latest->base || !latest->entries[sample->place].inherited) return (place){0};
  return place_in_document(self, latest->base->names, latest->entries[sample->place].known);
}

static void add_share(allocation_sites *self, const live_object *sample, site_share added) {
  place where = place_of(self, sample);
  char text[SITE_LIMIT_BYTES];
  int length =
      where.file ? snprintf(text, sizeof text, "%.*s:%ld", (int)where.length, where.file, (long)where.line) : 0;
  added.site = length > 0 && length < SITE_LIMIT_BYTES ? pool_intern(&self->texts, text, (size_t)length) : TABLE_NONE;
  uint32_t index = added.site == TABLE_NONE ? TABLE_NONE : table_intern(&self->shares, &added);
  if (index == TABLE_NONE) return;
  site_share *share = table_at(&self->shares, index);
  share->objects += added.objects;
  share->bytes += added.bytes;
}

void allocation_sites_note(allocation_sites *self, VALUE object, uint32_t node, int64_t objects, int64_t bytes) {
  if (!self->source) return;
  if (self->has_blocks && bytes >= LARGE_STRING_BYTES && RB_TYPE_P(object, T_STRING)) {
    const live_object *block = heap_block_at(self->source->heap, RSTRING_PTR(object));
    if (!block) return;
    int64_t estimate = live_object_bytes(block);
    add_share(self, block,
              (site_share){node, .objects = objects * (estimate + (bytes / 2)) / bytes, .bytes = estimate});
  } else if (address_set_has(&self->addresses, object)) {
    const sampled_object *found = table_at(&self->sampled, table_find(&self->sampled, &(uint64_t){object}));
    int64_t weight = found->sample.weight;
    add_share(self, &found->sample, (site_share){node, .objects = weight * objects, .bytes = weight * bytes});
  }
}
