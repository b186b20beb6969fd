#include "pprof/decoder.h"

#include "pprof/document.internal.h"
#include "pprof/field_reader.h"
#include "pprof/gzip.h"
#include "pprof/input_limits.h"
#include "pprof/precheck.h"

#include <stdlib.h>

// Maps an id in the file, which can be any number, to the document's id.
typedef struct {
  uint64_t id_in_file;
  uint32_t id;
  uint32_t size; // a location's frames, or the bytes of a function's or mapping's text
} renumbering;

typedef struct {
  document *target;
  field_reader input;
  buffer strings;  // the document's id for each string of the file
  table functions; // renumbering
  table mappings;  // renumbering
  table locations; // renumbering
  buffer ids;      // one sample's stack
  buffer children; // one message's labels or lines
  uint64_t frames; // in all samples so far
  uint64_t parts;  // labels and lines so far
  uint64_t text;   // bytes of text used so far
} decoder;

static void fail(decoder *self, const char *cause) { document_fail(self->target, cause); }

static uint32_t text_size(const decoder *self, uint32_t id) {
  size_t length = 0;
  pool_at(&self->target->strings, id, &length);
  return (uint32_t)length;
}

static void count_text(decoder *self, uint32_t size) {
  self->text += size;
  if (self->text > INPUT_MAX_TEXT_BYTES) fail(self, "over the limit of 4 GiB of text, counting each use");
}

static uint32_t string_id(decoder *self, int64_t index) {
  if ((uint64_t)index >= self->strings.length / sizeof(uint32_t)) {
    fail(self, "damaged or truncated: it names a string that is missing");
    return 0;
  }
  uint32_t id = ((uint32_t *)self->strings.bytes)[index];
  count_text(self, text_size(self, id));
  return id;
}

static void renumber(decoder *self, table *ids, renumbering entry) {
  uint32_t next = ids->count;
  uint32_t index = table_intern(ids, &entry.id_in_file);
  if (index == TABLE_NONE) {
    fail(self, OUT_OF_MEMORY);
  } else if (index != next || entry.id_in_file == 0) {
    fail(self, "damaged: an id is zero or used twice");
  } else {
    *(renumbering *)table_at(ids, index) = entry;
  }
}

// The result's id is 0 if the file has no such entry.
static renumbering renumbered(const table *ids, uint64_t id_in_file) {
  // Most writers number their entries from 1, which saves the hash lookup.
  if (id_in_file - 1 < ids->count) {
    const renumbering *guess = table_at(ids, (uint32_t)id_in_file - 1);
    if (guess->id_in_file == id_in_file) return *guess;
  }
  uint32_t index = table_find(ids, &id_in_file);
  return index == TABLE_NONE ? (renumbering){0} : *(const renumbering *)table_at(ids, index);
}

static void count_parts(decoder *self, size_t count) {
  self->parts += count;
  if (self->parts > INPUT_MAX_PARTS) fail(self, "over the limit of 16,000,000 labels and lines");
}

static document_value_type value_type(decoder *self, const wire_value_type *message) {
  return (document_value_type){.type = string_id(self, message->type), .unit = string_id(self, message->unit)};
}

static void read_function(decoder *self, const wire_function *message) {
  document_function function = {.name = string_id(self, message->name),
                                .file = string_id(self, message->filename),
                                .first_line = message->start_line};
  if (!function.name) function.name = string_id(self, message->system_name);
  uint32_t size = text_size(self, function.name) + text_size(self, function.file);
  renumber(self, &self->functions, (renumbering){message->id, document_add_function(self->target, function), size});
}

static void read_mapping(decoder *self, const wire_mapping *message) {
  document_mapping mapping = {.start = message->memory_start,
                              .limit = message->memory_limit,
                              .file_offset = message->file_offset,
                              .file = string_id(self, message->filename),
                              .build_id = string_id(self, message->build_id)};
  uint32_t size = text_size(self, mapping.file) + text_size(self, mapping.build_id);
  // pprof adds a blank mapping to every location of a profile that has none. It must not make those frames native.
  uint32_t id = size || mapping.start || mapping.limit ? document_add_mapping(self->target, mapping) : 0;
  renumber(self, &self->mappings, (renumbering){message->id, id, size});
}

static void read_location(decoder *self, const wire_location *message) {
  count_parts(self, message->n_line);
  document_line *lines = document_reserve(self->target, &self->children, message->n_line, sizeof *lines);
  if (!lines) return;
  renumbering mapping = renumbered(&self->mappings, message->mapping_id);
  count_text(self, mapping.size);
  for (size_t at = 0; at < message->n_line; at++) {
    renumbering function = renumbered(&self->functions, message->line[at]->function_id);
    lines[at] = (document_line){function.id, message->line[at]->line};
    count_text(self, function.size + mapping.size);
    if (!function.id) fail(self, "damaged or truncated: a location names a function that is missing");
  }
  uint32_t id = document_add_location(self->target, mapping.id, message->address, lines, message->n_line);
  renumber(self, &self->locations, (renumbering){message->id, id, message->n_line ? (uint32_t)message->n_line : 1});
}

static uint32_t read_stack(decoder *self, const wire_sample *message) {
  uint32_t *stack = document_reserve(self->target, &self->ids, message->n_location_id, sizeof *stack);
  if (!stack) return 0;
  for (size_t at = 0; at < message->n_location_id; at++) {
    renumbering location = renumbered(&self->locations, message->location_id[at]);
    if (!location.id) fail(self, "damaged or truncated: a sample names a location that is missing");
    stack[at] = location.id;
    self->frames += location.size;
  }
  if (self->frames > INPUT_MAX_FRAMES) fail(self, "over the limit of 100,000,000 frames");
  return document_add_stack(self->target, stack, message->n_location_id);
}

static uint32_t read_labels(decoder *self, const wire_sample *message) {
  if (message->n_label > INPUT_MAX_LABELS) fail(self, "over the limit of 1,024 labels on one sample");
  count_parts(self, message->n_label);
  document_label *labels = document_reserve(self->target, &self->children, message->n_label, sizeof *labels);
  if (!labels) return 0;
  size_t count = 0;
  for (size_t at = 0; at < message->n_label; at++) {
    const wire_label *given = message->label[at];
    document_label label = {.key = string_id(self, given->key), .text = string_id(self, given->str)};
    if (!given->str) {
      label.number = given->num;
      label.unit = string_id(self, given->num_unit);
    }
    if (label.text || label.number || label.unit) labels[count++] = label;
  }
  return document_add_label_set(self->target, labels, count);
}

static void read_sample(decoder *self, const wire_sample *message) {
  if (message->n_value != self->target->sample_type_count) fail(self, "damaged: a sample has not one value per type");
  uint32_t stack = read_stack(self, message);
  document_add_values(self->target, stack, read_labels(self, message), message->value);
}

// protobuf-c returns NULL both for invalid input and for a failed allocation. This allocator tells them apart.
static void *allocate(void *self, size_t size) {
  void *bytes = malloc(size);
  if (!bytes) fail(self, OUT_OF_MEMORY);
  return bytes;
}

static void release(void *self, void *bytes) {
  (void)self;
  free(bytes);
}

static void read_message(decoder *self, const wire_field *field) {
  ProtobufCAllocator allocator = {.alloc = allocate, .free = release, .allocator_data = self};
  const ProtobufCFieldDescriptor *kind =
      protobuf_c_message_descriptor_get_field(&perftools__profiles__profile__descriptor, (unsigned)field->number);
  void *message = protobuf_c_message_unpack(kind->descriptor, &allocator, field->value, field->content);
  if (!message) {
    fail(self, "damaged, or not a pprof profile");
    return;
  }
  if (field->number == FIELD_SAMPLE) read_sample(self, message);
  if (field->number == FIELD_LOCATION) read_location(self, message);
  if (field->number == FIELD_FUNCTION) read_function(self, message);
  if (field->number == FIELD_MAPPING) read_mapping(self, message);
  if (field->number == FIELD_SAMPLE_TYPE) document_add_sample_type_ids(self->target, value_type(self, message));
  if (field->number == FIELD_PERIOD_TYPE) self->target->period_type = value_type(self, message);
  protobuf_c_message_free_unpacked(message, &allocator);
}

static void read_string(decoder *self, const wire_field *field) {
  if (self->strings.length == 0 && field->value > 0) fail(self, "damaged: its first string is not empty");
  uint32_t id = document_string(self->target, (const char *)field->content, field->value);
  if (!buffer_append(&self->strings, &id, sizeof id)) fail(self, OUT_OF_MEMORY);
}

static void read_comments(decoder *self, const wire_field *field) {
  if (!field->content) {
    document_add_comment_id(self->target, string_id(self, (int64_t)field->value));
    return;
  }
  for (field_reader packed = {field->content, field->content + field->value}; !field_reader_done(&packed);) {
    uint64_t index = 0;
    if (field_reader_varint(&packed, &index) != READ_OK) fail(self, "damaged: its comments are malformed");
    document_add_comment_id(self->target, string_id(self, (int64_t)index));
  }
}

static void read_field(decoder *self, const wire_field *field) {
  document *target = self->target;
  int64_t number = (int64_t)field->value;
  switch (field->number) {
  case FIELD_STRING:
    read_string(self, field);
    break;
  case FIELD_COMMENT:
    read_comments(self, field);
    break;
  case FIELD_TIME:
    target->start_epoch_ns = number;
    break;
  case FIELD_DURATION:
    target->duration_ns = number;
    break;
  case FIELD_PERIOD:
    target->period = number;
    break;
  case FIELD_DEFAULT_SAMPLE_TYPE:
    target->default_sample_type = string_id(self, number);
    break;
  default:
    read_message(self, field);
  }
  if (document_bytes(target) > INPUT_MAX_DOCUMENT_BYTES) fail(self, "over the limit of 1 GiB in memory");
}

// Fields come in any order, so each is read in a later pass than those that it refers to. A field that is not listed
// has pass 0, and is never read.
enum { LAST_PASS = 4 };
static const uint8_t PASS_OF[FIELD_END] = {
    [FIELD_STRING] = 1,      [FIELD_TIME] = 1,        [FIELD_DURATION] = 1, [FIELD_PERIOD] = 1,
    [FIELD_SAMPLE_TYPE] = 2, [FIELD_PERIOD_TYPE] = 2, [FIELD_COMMENT] = 2,  [FIELD_DEFAULT_SAMPLE_TYPE] = 2,
    [FIELD_MAPPING] = 2,     [FIELD_FUNCTION] = 2,    [FIELD_LOCATION] = 3, [FIELD_SAMPLE] = LAST_PASS,
};

static void read_pass(decoder *self, unsigned pass) {
  field_reader reader = self->input;
  wire_field field;
  while (!document_failed(self->target) && field_reader_next(&reader, &field) == READ_OK) {
    if (field.number < FIELD_END && PASS_OF[field.number] == pass) read_field(self, &field);
  }
}

static void decode_plain(document *target, const uint8_t *bytes, size_t length) {
  const char *cause = length ? precheck_profile(bytes, length) : "empty";
  if (cause) {
    document_fail(target, cause);
    return;
  }
  decoder self = {.target = target, .input = {bytes, bytes + length}};
  table_init(&self.functions, sizeof(uint64_t), sizeof(renumbering), INPUT_MAX_ENTRIES);
  table_init(&self.mappings, sizeof(uint64_t), sizeof(renumbering), INPUT_MAX_ENTRIES);
  table_init(&self.locations, sizeof(uint64_t), sizeof(renumbering), INPUT_MAX_ENTRIES);
  for (unsigned pass = 1; pass <= LAST_PASS; pass++) read_pass(&self, pass);
  table_clear(&self.functions);
  table_clear(&self.mappings);
  table_clear(&self.locations);
  buffer_clear(&self.strings);
  buffer_clear(&self.ids);
  buffer_clear(&self.children);
}

static void decode_gzipped(document *target, const uint8_t *bytes, size_t length) {
  static const char *const CAUSES[] = {
      [GZIP_TRUNCATED] = "truncated",
      [GZIP_DAMAGED] = "damaged: the gzip data is invalid",
      [GZIP_TOO_LARGE] = "over the limit of 256 MiB once decompressed",
      [GZIP_OUT_OF_MEMORY] = OUT_OF_MEMORY,
  };
  buffer plain = {0};
  gzip_result result = gzip_read(bytes, length, INPUT_MAX_BYTES, &plain);
  if (result == GZIP_OK) {
    decode_plain(target, plain.bytes, plain.length);
  } else {
    document_fail(target, CAUSES[result]);
  }
  buffer_clear(&plain);
}

void document_decode(document *target, const uint8_t *bytes, size_t length) {
  if (length > INPUT_MAX_BYTES) {
    document_fail(target, "over the limit of 256 MiB");
  } else if (gzip_detect(bytes, length)) {
    decode_gzipped(target, bytes, length);
  } else {
    decode_plain(target, bytes, length);
  }
}
