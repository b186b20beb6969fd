// The inside of a document, for the modules that read and write its tables. Needs no GVL.
// Functions, mappings and locations have ids from 1: one more than their place in their table.
#pragma once

#include "base/buffer.h"
#include "base/pool.h"
#include "pprof/document.h"

#define OUT_OF_MEMORY "out of memory"

enum { DOCUMENT_MAX_SAMPLE_TYPES = 64 }; // real profiles have fewer than ten

typedef struct {
  uint32_t type;
  uint32_t unit;
} document_value_type;

typedef struct {
  uint64_t mapping;
  uint64_t address;
  document_line lines[];
} document_location;

typedef struct {
  uint32_t stack;  // in `stacks`
  uint32_t labels; // in `label_sets`
  int64_t values[];
} document_sample;

struct document {
  pool strings;    // valid UTF-8
  table functions; // document_function
  table mappings;  // document_mapping
  pool locations;  // document_location
  pool stacks;     // arrays of location ids, leaf first
  pool label_sets; // sorted arrays of document_label
  table samples;   // document_sample
  buffer comments; // string ids
  buffer scratch;  // where a key is put together

  document_value_type sample_types[DOCUMENT_MAX_SAMPLE_TYPES];
  int64_t totals[DOCUMENT_MAX_SAMPLE_TYPES];
  int64_t magnitudes[DOCUMENT_MAX_SAMPLE_TYPES]; // sums of absolute values: while these fit, every other sum does
  size_t sample_type_count;
  uint32_t default_sample_type;
  document_value_type period_type;
  int64_t period;
  int64_t start_epoch_ns;
  int64_t duration_ns;
  const char *failure; // the first thing that went wrong, or NULL
};

// `cause` must be a literal.
void document_fail(document *self, const char *cause);
// Room for `count` items in `room`, or NULL once the document has failed, which it does when out of memory.
void *document_reserve(document *self, buffer *room, size_t count, size_t item_size);
size_t document_bytes(const document *self);

// The same as their namesakes in document.h, for text that is interned already.
void document_add_sample_type_ids(document *self, document_value_type type);
void document_add_comment_id(document *self, uint32_t comment);

// The three steps of `document_add_sample`, for callers that meet a stack or label set many times.
uint32_t document_add_stack(document *self, const uint32_t *locations, size_t depth);
uint32_t document_add_label_set(document *self, const document_label *labels, size_t count);
void document_add_values(document *self, uint32_t stack, uint32_t label_set, const int64_t *values);

static inline const document_location *document_location_at(const document *self, uint32_t id, size_t *line_count) {
  size_t size = 0;
  const document_location *location = pool_at(&self->locations, id - 1, &size);
  *line_count = (size - sizeof *location) / sizeof(document_line);
  return location;
}

static inline const uint32_t *document_stack_at(const document *self, uint32_t stack, size_t *depth) {
  const uint32_t *locations = pool_at(&self->stacks, stack, depth);
  *depth /= sizeof *locations;
  return locations;
}

static inline const document_label *document_labels_at(const document *self, uint32_t label_set, size_t *count) {
  const document_label *labels = pool_at(&self->label_sets, label_set, count);
  *count /= sizeof *labels;
  return labels;
}

static inline const uint32_t *document_comments(const document *self, size_t *count) {
  *count = self->comments.length / sizeof(uint32_t);
  return (const uint32_t *)self->comments.bytes;
}
