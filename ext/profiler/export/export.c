#include "export/export.h"

#include <string.h>

#include "export/memory_comment.h"
#include "platform/vm.h"
#include "platform/vm_layout.h"
#include "pprof/document.internal.h"
#include "store/short_threads.h"

// These leave room for the profiler's own labels, and for the markers that can follow a stack of full depth.
enum { OWN_LABEL_LIMIT = 14, EXTRA_DEPTH = 4 };

static const struct {
  const char *type;
  const char *unit;
} VALUE_TYPES[VALUE_COUNT] = {
    [VALUE_SAMPLES] = {"samples", "count"},
    [VALUE_CPU] = {"cpu", "nanoseconds"},
    [VALUE_WALL] = {"wall", "nanoseconds"},
    [VALUE_DELAY] = {"delay", "nanoseconds"},
    [VALUE_ALLOC_OBJECTS] = {"alloc_objects", "count"},
    [VALUE_ALLOC_SPACE] = {"alloc_space", "bytes"},
    [VALUE_RSS_GROWTH] = {"rss_growth", "bytes"},
    [VALUE_INUSE_OBJECTS] = {"inuse_objects", "count"},
    [VALUE_INUSE_SPACE] = {"inuse_space", "bytes"},
    [VALUE_PEAK_SPACE] = {"peak_space", "bytes"},
};

// RSS growth that has no stack is left out below this size, because it would only clutter small profiles.
enum { LEAST_UNPLACED_GROWTH_BYTES = 1 << 20 };

static const row_key UNPLACED = {.stack = STACK_OVERFLOW, .labels = LABELS_NONE, .thread = THREAD_OTHER};

typedef struct {
  const recording *window;
  const named_frame *names;
  document *target;
  uint32_t *node_locations; // by node; 0 until it is needed
  uint32_t *locations;      // of the sample being written
  size_t depth;
  document_label labels[OWN_LABEL_LIMIT + CONTEXT_LABEL_LIMIT];
  size_t label_count;
  size_t row_columns; // how many sample types come before those of requests and queries
} exporter;

static uint32_t literal(exporter *self, const char *text) { return document_string(self->target, text, strlen(text)); }

static uint32_t pooled(exporter *self, const pool *texts, uint32_t id) {
  size_t length = 0;
  const char *bytes = id == TABLE_NONE ? "" : pool_at(texts, id, &length);
  return document_string(self->target, bytes, length);
}

static uint32_t location_of(exporter *self, const named_frame *named, int64_t line) {
  if (named->location) return named->location;
  // A JIT frame on top has no line, and a C method has no file.
  if (line <= 0 || named->function.file == 0) line = named->function.first_line;
  document_line entry = {.function = document_add_function(self->target, named->function), .line = line};
  return document_add_location(self->target, 0, 0, &entry, 1);
}

static void set_marker_stack(exporter *self, marker which) {
  named_frame named = frame_names_of_marker(self->target, which);
  self->locations[0] = location_of(self, &named, 0);
  self->depth = 1;
}

static void set_stack(exporter *self, uint32_t leaf) {
  const stack_tree *stacks = &self->window->stacks;
  if (leaf >= stacks->nodes.count) {
    marker stand_in = leaf == STACK_OTHER_THREADS ? MARKER_OTHER_THREADS : MARKER_BETWEEN_SAMPLES;
    set_marker_stack(self, leaf == STACK_OVERFLOW ? MARKER_OVERFLOW : stand_in);
    return;
  }
  self->depth = 0;
  for (uint32_t index = leaf; index != STACK_ROOT;) {
    const stack_node *node = table_at(&stacks->nodes, index);
    uint32_t *location = &self->node_locations[index];
    if (!*location) *location = location_of(self, &self->names[node->frame], node->line);
    self->locations[self->depth++] = *location;
    index = node->parent;
  }
}

static void add_text(exporter *self, uint32_t key, uint32_t text) {
  if (text) self->labels[self->label_count++] = (document_label){.key = key, .text = text};
}

static void add_own_text(exporter *self, label_key key, uint32_t text) {
  add_text(self, literal(self, LABEL_KEY_TEXTS[key]), text);
}

static void add_number(exporter *self, label_key key, int64_t number) {
  self->labels[self->label_count++] = (document_label){.key = literal(self, LABEL_KEY_TEXTS[key]), .number = number};
}

static void start_labels(exporter *self, uint32_t thread, int64_t end_ns) {
  const recording *window = self->window;
  self->label_count = 0;
  if (thread == THREAD_OTHER) {
    add_number(self, KEY_THREAD_ID, 0);
    add_own_text(self, KEY_THREAD_NAME, literal(self, "(other threads)"));
  } else {
    const recorded_thread *entry = table_at(&window->threads, thread);
    add_number(self, KEY_THREAD_ID, entry->id);
    add_own_text(self, KEY_THREAD_NAME, pooled(self, &window->thread_names, entry->name));
    if (window->has_ractors) add_number(self, KEY_RACTOR_ID, entry->ractor ? entry->ractor : MAIN_RACTOR_ID);
  }
  if (end_ns) add_number(self, KEY_END_TIMESTAMP, window->started_epoch_ns + (end_ns - window->started_ns));
}

static void add_request_labels(exporter *self, endpoint_owner request) {
  const long_request *spanning = counts_long_request(&self->window->counts, request);
  if (spanning) add_number(self, KEY_REQUEST_START, spanning->start_ns);
  int64_t slow_ns = spanning ? spanning->duration_ns : counts_slow_duration_ns(&self->window->counts, request);
  if (slow_ns) add_number(self, spanning && !spanning->has_ended ? KEY_UNFINISHED : KEY_SLOW_REQUEST, slow_ns);
}

static void add_context_labels(exporter *self, const row_key *key) {
  uint32_t id = key->labels;
  if (id == LABELS_DROPPED) add_own_text(self, KEY_DROPPED, literal(self, "true"));
  if (id == LABELS_DROPPED || id == LABELS_NONE) return;
  const label_sets *sets = &self->window->labels;
  size_t count = 0;
  const label_set *set = label_sets_at(sets, id, &count);
  for (size_t at = 0; at < 2 * count; at += 2) {
    add_text(self, pooled(self, &sets->texts, set->texts[at]), pooled(self, &sets->texts, set->texts[at + 1]));
  }
  if (set->owner.root_span_id && set->span_id) {
    add_number(self, KEY_ROOT_SPAN_ID, (int64_t)set->owner.root_span_id);
    add_number(self, KEY_SPAN_ID, (int64_t)set->span_id);
    add_own_text(self, KEY_TRACE_ID, pooled(self, &sets->texts, set->trace_id));
  }
  add_own_text(self, KEY_ENDPOINT, pooled(self, &sets->texts, label_sets_endpoint(sets, set->owner)));
  if (!key->allocated) add_request_labels(self, set->request);
}

static void describe_row(exporter *self, const row_key *key) {
  set_stack(self, key->stack);
  start_labels(self, key->thread, key->end_ns);
  if (key->state != STATE_NONE) add_own_text(self, KEY_STATE, literal(self, STATE_TEXTS[key->state]));
  if (key->held != HELD_NOTHING) add_own_text(self, KEY_HOLDS, literal(self, HELD_TEXTS[key->held]));
  add_context_labels(self, key);
  if (!key->allocated) return;
  const recorded_class *allocated = table_at(&self->window->classes, key->allocated - 1);
  add_own_text(self, KEY_ALLOCATION_CLASS, allocated->name);
}

static document_key key_of_row(void *data, uint32_t index) {
  exporter *self = data;
  describe_row(self, index == TABLE_NONE ? &UNPLACED : &((row *)table_at(&self->window->rows, index))->key);
  uint32_t stack_id = document_add_stack(self->target, self->locations, self->depth);
  return (document_key){stack_id, document_add_label_set(self->target, self->labels, self->label_count)};
}

static void write_row(exporter *self, const row_key *key, const int64_t *all_values) {
  int64_t values[DOCUMENT_MAX_SAMPLE_TYPES] = {0};
  size_t count = 0;
  bool any = false;
  for (value_type type = 0; type < (value_type)ROW_VALUE_COUNT; type++) {
    if (!recording_has(self->window, type)) continue;
    values[count++] = all_values[type];
    any |= all_values[type] != 0;
  }
  if (!any) return;
  describe_row(self, key);
  document_add_sample(self->target, self->locations, self->depth, values, self->labels, self->label_count);
}

static size_t column_of(const recording *window, value_type type) {
  return __builtin_popcount(window->settings.value_types & ((1U << type) - 1));
}

// This sample has no labels, because no thread is known for the growth.
static void write_unplaced_growth(exporter *self) {
  int64_t bytes = recording_unplaced_growth(self->window);
  if (bytes < LEAST_UNPLACED_GROWTH_BYTES) return;
  int64_t values[DOCUMENT_MAX_SAMPLE_TYPES] = {0};
  values[column_of(self->window, VALUE_RSS_GROWTH)] = bytes;
  set_marker_stack(self, MARKER_BETWEEN_SAMPLES);
  document_add_sample(self->target, self->locations, self->depth, values, self->labels, 0);
}

// The sample's values are all zero, because the rows already include the collection's time.
static void write_collection(exporter *self, const recorded_collection *collection) {
  set_marker_stack(self, MARKER_GC);
  start_labels(self, collection->thread, collection->end_ns);
  add_own_text(self, KEY_GC_REASON, literal(self, collection->reason));
  add_own_text(self, KEY_GC_TYPE, literal(self, collection->major ? "major" : "minor"));
  add_number(self, KEY_GC_DURATION, collection->duration_ns);
  const int64_t zeros[DOCUMENT_MAX_SAMPLE_TYPES] = {0};
  document_add_sample(self->target, self->locations, self->depth, zeros, self->labels, self->label_count);
}

// The caller has already set the stack and the other labels.
static void write_count(exporter *self, uint32_t endpoint, size_t column, int64_t count, int64_t queued_ns) {
  add_own_text(self, KEY_ENDPOINT, pooled(self, &self->window->labels.texts, endpoint));
  int64_t values[DOCUMENT_MAX_SAMPLE_TYPES] = {0};
  values[self->target->sample_type_count - 1] = queued_ns; // queue_time is the last type, if any request has it
  values[column] = count;
  document_add_sample(self->target, self->locations, self->depth, values, self->labels, self->label_count);
  self->label_count = 0;
}

static void write_counts(exporter *self) {
  const counts *all = &self->window->counts;
  self->label_count = 0;
  for (uint32_t index = 0; index < all->requests.count; index++) {
    const request_count *each = table_at(&all->requests, index);
    set_marker_stack(self, MARKER_REQUEST);
    add_number(self, KEY_REQUEST_DURATION, each->duration_ns);
    if (each->start_ns) add_number(self, KEY_REQUEST_START, each->start_ns);
    if (each->start_ns) add_number(self, KEY_SLOW_REQUEST, each->exact_ns);
    if (each->failed) add_own_text(self, KEY_REQUEST_FAILED, literal(self, "true"));
    write_count(self, each->endpoint, self->row_columns, each->count, each->queued_ns);
  }
  for (uint32_t index = 0; index < all->queries.count; index++) {
    const query_count *each = table_at(&all->queries, index);
    set_stack(self, each->stack);
    add_own_text(self, KEY_STATEMENT, pooled(self, &self->window->labels.texts, each->statement));
    if (each->repeats) add_number(self, KEY_REPEATS, each->repeats);
    write_count(self, each->endpoint, self->row_columns + (all->requests.count > 0), each->count, 0);
  }
}

static const char *type_name(value_type type) { return VALUE_TYPES[type].type; }

static void write_header(exporter *self) {
  const recording *window = self->window;
  document *target = self->target;
  for (value_type type = 0; type < VALUE_COUNT; type++) {
    if (recording_has(window, type)) document_add_sample_type(target, VALUE_TYPES[type].type, VALUE_TYPES[type].unit);
  }
  self->row_columns = target->sample_type_count;
  if (window->counts.requests.count > 0) document_add_sample_type(target, "requests", "count");
  if (window->counts.queries.count > 0) document_add_sample_type(target, "queries", "count");
  if (window->counts.has_queue_time) document_add_sample_type(target, "queue_time", "nanoseconds");
  const char *main_type = VALUE_TYPES[recording_has(window, VALUE_CPU) ? VALUE_CPU : VALUE_WALL].type;
  document_set_default_sample_type(target, main_type);
  document_set_period(target, main_type, "nanoseconds", recording_period_ns(window));
  document_set_window(target, window->started_epoch_ns, window->ended_ns - window->started_ns);
  document_add_comment(target, "profiler format 1");
  if (!window->settings.gc) document_add_comment(target, "not measured: gc");
  if (!window->settings.gvl_waits) document_add_comment(target, "not measured: waiting for gvl");
  if (recording_has(window, VALUE_DELAY) && !vm_layout.has_stacks) document_add_comment(target, "not measured: delay");
}

bool export_recording(recording *window, const named_frame *names, document *target) {
  size_t node_count = window->stacks.nodes.count;
  uint32_t *block = calloc(node_count + window->settings.max_depth + EXTRA_DEPTH, sizeof *block);
  if (!block) return false;
  exporter self = {
      .window = window, .names = names, .target = target, .node_locations = block, .locations = block + node_count};
  short_threads_estimate(window);
  counts_finish(&window->counts, &window->labels);
  write_header(&self);
  memory_comment_add(target, window, type_name);
  for (uint32_t index = 0; index < window->rows.count; index++) {
    const row *each = table_at(&window->rows, index);
    write_row(&self, &each->key, each->values);
  }
  write_row(&self, &UNPLACED, window->unplaced);
  write_unplaced_growth(&self);
  size_t heap_column = column_of(window, VALUE_INUSE_OBJECTS);
  if (window->live_heap) heap_snapshot_export(window->live_heap, target, heap_column, key_of_row, &self);
  write_counts(&self);
  for (uint32_t index = 0; index < window->collections.count; index++) {
    write_collection(&self, table_at(&window->collections, index));
  }
  free(block);
  return !document_failed(target);
}
