#include "store/recording.h"

#include <stdio.h>
#include <stdlib.h>

#include "platform/clock.h"

#undef snprintf // Ruby's headers replace it with their own

enum {
  ROW_LIMIT = 1 << 19,          // 40 MB when full
  STACK_ROW_LIMIT = 7 << 16,    // the rest is kept for rows without a stack, so that threads keep their totals
  CLASS_ROW_LIMIT = 3 << 17,    // rows of allocations stop here, to leave room for rows of time
  TIMELINE_ROW_LIMIT = 1 << 18, // after these, samples lose their time stamps and are summed
  THREAD_LIMIT = 1 << 16,
  THREAD_NAME_BYTE_LIMIT = 2 << 20,
  COLLECTION_LIMIT = 1 << 16,
  PLAIN_RSS_SLICES = 32, // without a timeline, these are enough to show a trend
};

typedef struct {
  uint32_t stack;
  uint32_t traced;
} leaf;

recording *recording_new(recording_settings settings, int64_t now_ns) {
  recording *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->settings = settings;
  self->started_ns = self->ended_ns = self->interval_noted_ns = now_ns;
  self->session_epoch_ns = self->started_epoch_ns = clock_epoch_ns() - (clock_wall_ns() - now_ns);
  stack_tree_init(&self->stacks);
  label_sets_init(&self->labels);
  counts_init(&self->counts);
  table_init(&self->rows, sizeof(row_key), sizeof(row), ROW_LIMIT);
  table_init(&self->threads, sizeof(int64_t), sizeof(recorded_thread), THREAD_LIMIT);
  pool_init(&self->thread_names, THREAD_LIMIT, THREAD_NAME_BYTE_LIMIT);
  table_init(&self->collections, sizeof(int64_t), sizeof(recorded_collection), COLLECTION_LIMIT);
  table_init(&self->leaves, sizeof(uint32_t), sizeof(leaf), ROW_LIMIT);
  table_init(&self->classes, sizeof(VALUE), sizeof(recorded_class), UINT16_MAX);
  return self;
}

void recording_free(recording *self) {
  if (!self) return;
  stack_tree_clear(&self->stacks);
  label_sets_clear(&self->labels);
  counts_clear(&self->counts);
  table_clear(&self->rows);
  table_clear(&self->threads);
  pool_clear(&self->thread_names);
  table_clear(&self->collections);
  table_clear(&self->leaves);
  table_clear(&self->sampled_stacks);
  table_clear(&self->classes);
  heap_snapshot_end_export(self->live_heap);
  free(self);
}

void recording_mark(const recording *self) {
  stack_tree_mark(&self->stacks);
  label_sets_mark(&self->labels);
  for (uint32_t index = 0; index < self->classes.count; index++) {
    rb_gc_mark(((recorded_class *)table_at(&self->classes, index))->klass);
  }
  for (uint32_t index = 0; index < self->threads.count; index++) {
    rb_gc_mark(((recorded_thread *)table_at(&self->threads, index))->thread);
  }
}

size_t recording_bytes(const recording *self) {
  return sizeof *self + stack_tree_bytes(&self->stacks) + label_sets_bytes(&self->labels) + table_bytes(&self->rows) +
         table_bytes(&self->threads) + pool_bytes(&self->thread_names) + table_bytes(&self->collections) +
         table_bytes(&self->leaves) + table_bytes(&self->sampled_stacks) + table_bytes(&self->classes) +
         counts_bytes(&self->counts);
}

void recording_note_interval(recording *self, int64_t interval_ns, int64_t now_ns) {
  self->intervals +=
      (double)(now_ns - self->interval_noted_ns) / (double)(self->interval_ns ? self->interval_ns : interval_ns);
  self->interval_ns = interval_ns;
  self->interval_noted_ns = now_ns;
}

int64_t recording_period_ns(const recording *self) {
  if (self->intervals <= 0) return self->settings.interval_ns;
  return (int64_t)(((double)(self->interval_noted_ns - self->started_ns) / self->intervals) + 0.5);
}

uint32_t recording_thread(recording *self, int64_t id, VALUE thread, uint32_t origin) {
  uint32_t index = table_intern(&self->threads, &id);
  if (index == TABLE_NONE) return THREAD_OTHER;
  *(recorded_thread *)table_at(&self->threads, index) =
      (recorded_thread){.id = id, .thread = thread, .name = TABLE_NONE, .origin = origin};
  return index;
}

uint32_t recording_ractor_thread(recording *self, int64_t id, uint32_t ractor) {
  uint32_t index = recording_thread(self, id, Qnil, 0);
  if (index == THREAD_OTHER) return index;
  char name[sizeof "Ractor 4294967295"];
  recorded_thread *entry = table_at(&self->threads, index);
  entry->name = pool_intern(&self->thread_names, name, snprintf(name, sizeof name, "Ractor %u", ractor));
  entry->ractor = ractor;
  self->has_ractors = true;
  return index;
}

void recording_name_thread(recording *self, uint32_t thread, VALUE name) {
  if (thread == THREAD_OTHER) return;
  recorded_thread *entry = table_at(&self->threads, thread);
  entry->thread = Qnil;
  if (RB_TYPE_P(name, T_STRING)) entry->name = pool_intern(&self->thread_names, RSTRING_PTR(name), RSTRING_LEN(name));
}

uint16_t recording_class(recording *self, VALUE klass) { return (uint16_t)(table_intern(&self->classes, &klass) + 1); }

static bool has_trace(const recording *self, uint32_t labels) {
  if (labels == LABELS_NONE || labels == LABELS_DROPPED) return false;
  size_t label_count = 0;
  const label_set *set = label_sets_at(&self->labels, labels, &label_count);
  return set->owner.root_span_id != 0 && set->span_id != 0;
}

static void count_stack(recording *self, const row_key *key) {
  uint32_t index = key->stack < self->stacks.nodes.count ? table_intern(&self->leaves, &key->stack) : TABLE_NONE;
  if (index == TABLE_NONE) return;
  leaf *entry = table_at(&self->leaves, index);
  if (entry->traced || !has_trace(self, key->labels)) return;
  entry->traced = true;
  self->traced_stacks++;
}

uint32_t recording_row(recording *self, row_key key) {
  if (!self->settings.timeline || self->rows.count >= TIMELINE_ROW_LIMIT) key.end_ns = 0;
  uint32_t known = self->rows.count;
  uint32_t limit = key.allocated ? CLASS_ROW_LIMIT : STACK_ROW_LIMIT;
  uint32_t index = known < limit ? table_intern(&self->rows, &key) : table_find(&self->rows, &key);
  if (index == known) count_stack(self, &key);
  if (index == TABLE_NONE || key.stack == STACK_OVERFLOW || key.labels == LABELS_DROPPED) self->dropped++;
  if (index != TABLE_NONE) return index;
  row_key coarse = {.stack = STACK_OVERFLOW, .labels = LABELS_NONE, .thread = key.thread, .state = key.state};
  return table_intern(&self->rows, &coarse);
}

void recording_add(recording *self, uint32_t row_index, value_type type, int64_t amount) {
  int64_t *values = row_index == TABLE_NONE ? self->unplaced : ((row *)table_at(&self->rows, row_index))->values;
  values[type] += amount;
  if (type == VALUE_CPU) self->cpu_ns += amount;
}

void recording_add_collection(recording *self, uint32_t thread, recorded_collection collection) {
  if (!self->settings.gc || !self->settings.timeline) return;
  collection.thread = thread;
  uint32_t index = table_intern(&self->collections, &collection.end_ns);
  if (index != TABLE_NONE) *(recorded_collection *)table_at(&self->collections, index) = collection;
}

void recording_start_rss(recording *self, rss_reading first) {
  rss_series_start(&self->rss, self->settings.timeline ? RSS_SLICE_LIMIT : PLAIN_RSS_SLICES, first);
}
