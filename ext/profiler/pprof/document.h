// A finished profile in pprof's shape, free of Ruby objects: interned strings, functions, mappings and locations,
// and samples that are summed when their stack and labels are equal.
// Nothing here needs the GVL. When memory runs out the document is marked as failed and later calls do nothing,
// so a builder checks once, at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct document document;

// Text fields hold ids from `document_string`. Id 0 is the empty string.
typedef struct {
  uint32_t name;
  uint32_t file;
  int64_t first_line;
} document_function;

typedef struct {
  uint64_t start;
  uint64_t limit;
  uint64_t file_offset;
  uint32_t file;
  uint32_t build_id;
} document_mapping;

typedef struct {
  uint64_t function; // from `document_add_function`
  int64_t line;
} document_line;

typedef struct {
  uint32_t key;
  uint32_t text;  // 0 for a numeric label
  int64_t number; // 0 for a text label
  uint64_t unit;  // a string id, or 0
} document_label;

// NULL when out of memory.
document *document_new(void);
void document_free(document *self);
bool document_failed(const document *self);

// Bytes that are not valid UTF-8 are replaced by U+FFFD.
uint32_t document_string(document *self, const char *bytes, size_t length);

// Call before the first sample.
void document_add_sample_type(document *self, const char *type, const char *unit);
void document_set_default_sample_type(document *self, const char *type);
void document_set_period(document *self, const char *type, const char *unit, int64_t period);
void document_set_window(document *self, int64_t start_epoch_ns, int64_t duration_ns);
void document_add_comment(document *self, const char *comment);

// Each returns an id from 1 up, the same for equal arguments.
uint32_t document_add_function(document *self, document_function function);
uint32_t document_add_mapping(document *self, document_mapping mapping);
// `mapping` is 0 for Ruby code. `lines` go from the innermost inlined call outwards, and may be none.
uint32_t document_add_location(document *self, uint32_t mapping, uint64_t address, const document_line *lines,
                               size_t line_count);

// `locations` go from the leaf to the root. `values` has one number per sample type. The labels' order is free.
void document_add_sample(document *self, const uint32_t *locations, size_t depth, const int64_t *values,
                         const document_label *labels, size_t label_count);
