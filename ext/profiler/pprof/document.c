#include "base/utf8.h"
#include "pprof/document.internal.h"

#include <stdlib.h>
#include <string.h>

// Whoever fills a document has caps of its own.
#define NO_COUNT_LIMIT (TABLE_NONE - 1)

static void shape_samples(document *self) {
  size_t size = sizeof(document_sample) + (self->sample_type_count * sizeof(int64_t));
  table_init(&self->samples, sizeof(document_sample), size, NO_COUNT_LIMIT);
}

document *document_new(void) {
  document *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  pool_init(&self->strings, NO_COUNT_LIMIT, SIZE_MAX);
  pool_init(&self->locations, NO_COUNT_LIMIT, SIZE_MAX);
  pool_init(&self->stacks, NO_COUNT_LIMIT, SIZE_MAX);
  pool_init(&self->label_sets, NO_COUNT_LIMIT, SIZE_MAX);
  table_init(&self->functions, sizeof(document_function), sizeof(document_function), NO_COUNT_LIMIT);
  table_init(&self->mappings, sizeof(document_mapping), sizeof(document_mapping), NO_COUNT_LIMIT);
  shape_samples(self);
  if (pool_intern(&self->strings, "", 0) == 0) return self;
  document_free(self);
  return NULL;
}

void document_free(document *self) {
  if (!self) return;
  pool_clear(&self->strings);
  pool_clear(&self->locations);
  pool_clear(&self->stacks);
  pool_clear(&self->label_sets);
  table_clear(&self->functions);
  table_clear(&self->mappings);
  table_clear(&self->samples);
  buffer_clear(&self->comments);
  buffer_clear(&self->scratch);
  free(self);
}

size_t document_bytes(const document *self) {
  return sizeof *self + pool_bytes(&self->strings) + pool_bytes(&self->locations) + pool_bytes(&self->stacks) +
         pool_bytes(&self->label_sets) + table_bytes(&self->functions) + table_bytes(&self->mappings) +
         table_bytes(&self->samples) + self->comments.capacity + self->scratch.capacity;
}

bool document_failed(const document *self) { return self->failure != NULL; }

void document_fail(document *self, const char *cause) {
  if (!self->failure) self->failure = cause;
}

void *document_reserve(document *self, buffer *room, size_t count, size_t item_size) {
  if (self->failure) return NULL;
  void *items = count <= SIZE_MAX / item_size ? buffer_reserve(room, count * item_size) : NULL;
  if (!items) document_fail(self, OUT_OF_MEMORY);
  return items;
}

static uint32_t checked(document *self, uint32_t index) {
  if (index != TABLE_NONE) return index;
  document_fail(self, OUT_OF_MEMORY);
  return 0;
}

static uint32_t add_bytes(document *self, pool *target, const void *bytes, size_t length) {
  return self->failure ? 0 : checked(self, pool_intern(target, bytes, length));
}

static uint32_t add_entry(document *self, table *target, const void *key) {
  return self->failure ? 0 : checked(self, table_intern(target, key));
}

uint32_t document_string(document *self, const char *bytes, size_t length) {
  if (length == 0) return 0;
  if (utf8_valid_length(bytes, length) == length) return add_bytes(self, &self->strings, bytes, length);
  buffer text = {0};
  if (!utf8_scrub(&text, bytes, length)) document_fail(self, OUT_OF_MEMORY);
  uint32_t id = add_bytes(self, &self->strings, text.bytes, text.length);
  buffer_clear(&text);
  return id;
}

static uint32_t add_text(document *self, const char *text) { return document_string(self, text, strlen(text)); }

static document_value_type add_value_type(document *self, const char *type, const char *unit) {
  uint32_t type_id = add_text(self, type);
  return (document_value_type){.type = type_id, .unit = add_text(self, unit)};
}

void document_add_sample_type_ids(document *self, document_value_type type) {
  if (self->sample_type_count == DOCUMENT_MAX_SAMPLE_TYPES) document_fail(self, "more than 64 sample types");
  if (self->samples.capacity > 0) document_fail(self, "a sample type was added after a sample");
  if (self->failure) return;
  self->sample_types[self->sample_type_count++] = type;
  shape_samples(self);
}

void document_add_sample_type(document *self, const char *type, const char *unit) {
  document_add_sample_type_ids(self, add_value_type(self, type, unit));
}

void document_set_default_sample_type(document *self, const char *type) {
  self->default_sample_type = add_text(self, type);
}

void document_set_period(document *self, const char *type, const char *unit, int64_t period) {
  self->period_type = add_value_type(self, type, unit);
  self->period = period;
}

void document_set_window(document *self, int64_t start_epoch_ns, int64_t duration_ns) {
  self->start_epoch_ns = start_epoch_ns;
  self->duration_ns = duration_ns;
}

void document_add_comment_id(document *self, uint32_t comment) {
  if (!buffer_append(&self->comments, &comment, sizeof comment)) document_fail(self, OUT_OF_MEMORY);
}

void document_add_comment(document *self, const char *comment) {
  document_add_comment_id(self, add_text(self, comment));
}

uint32_t document_add_function(document *self, document_function function) {
  return add_entry(self, &self->functions, &function) + 1;
}

uint32_t document_add_mapping(document *self, document_mapping mapping) {
  return add_entry(self, &self->mappings, &mapping) + 1;
}

uint32_t document_add_location(document *self, uint32_t mapping, uint64_t address, const document_line *lines,
                               size_t line_count) {
  size_t size = sizeof(document_location) + (line_count * sizeof *lines);
  document_location *location = document_reserve(self, &self->scratch, 1, size);
  if (!location) return 1;
  location->mapping = mapping;
  location->address = address;
  for (size_t at = 0; at < line_count; at++) location->lines[at] = lines[at];
  return add_bytes(self, &self->locations, location, size) + 1;
}

uint32_t document_add_stack(document *self, const uint32_t *locations, size_t depth) {
  return add_bytes(self, &self->stacks, locations, depth * sizeof *locations);
}

static int compare_labels(const void *left, const void *right) { return memcmp(left, right, sizeof(document_label)); }

uint32_t document_add_label_set(document *self, const document_label *labels, size_t count) {
  document_label *sorted = document_reserve(self, &self->scratch, count, sizeof *sorted);
  if (!sorted) return 0;
  for (size_t at = 0; at < count; at++) {
    sorted[at] = labels[at];
    // In pprof a number without a unit has its key as the unit, so the two spellings are one label.
    if (sorted[at].unit == sorted[at].key) sorted[at].unit = 0;
  }
  qsort(sorted, count, sizeof *sorted, compare_labels);
  return add_bytes(self, &self->label_sets, sorted, count * sizeof *sorted);
}

static bool add_magnitude(int64_t *sum, int64_t value) {
  return value < 0 ? !__builtin_sub_overflow(*sum, value, sum) : !__builtin_add_overflow(*sum, value, sum);
}

void document_add_values(document *self, uint32_t stack, uint32_t label_set, const int64_t *values) {
  document_sample key = {.stack = stack, .labels = label_set};
  uint32_t index = add_entry(self, &self->samples, &key);
  if (self->failure) return;
  document_sample *sample = table_at(&self->samples, index);
  for (size_t type = 0; type < self->sample_type_count; type++) {
    if (!add_magnitude(&self->magnitudes[type], values[type])) {
      document_fail(self, "the sample values add up to more than 64 bits hold");
      return;
    }
    sample->values[type] += values[type];
    self->totals[type] += values[type];
  }
}

void document_add_sample(document *self, const uint32_t *locations, size_t depth, const int64_t *values,
                         const document_label *labels, size_t label_count) {
  uint32_t stack = document_add_stack(self, locations, depth);
  document_add_values(self, stack, document_add_label_set(self, labels, label_count), values);
}
