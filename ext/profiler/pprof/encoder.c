#include "pprof/encoder.h"

#include "pprof/document.internal.h"
#include "pprof/gzip.h"
#include "pprof/wire.h"

#include <stdlib.h>
#include <string.h>

enum { COMPRESS_AT_BYTES = 48 * 1024 };

typedef struct {
  const document *source;
  buffer *output;
  z_stream stream;
  buffer plain;    // bytes that wait for compression
  buffer ids;      // one sample's location ids
  buffer children; // one message's labels or lines
  buffer pointers; // the addresses of those, which is how protobuf-c takes them
  bool failed;
} encoder;

static void *reserve(encoder *self, buffer *room, size_t size) {
  void *bytes = self->failed ? NULL : buffer_reserve(room, size);
  self->failed = !bytes;
  return bytes;
}

static void compress_plain(encoder *self, bool last) {
  self->failed = self->failed || !gzip_write(&self->stream, &self->plain, last, self->output);
  self->plain.length = 0;
}

// Writes a field's tag and size, and gives the place for its content; NULL when out of memory.
static uint8_t *open_field(encoder *self, profile_field field, size_t size) {
  if (self->plain.length >= COMPRESS_AT_BYTES) compress_plain(self, false);
  uint8_t *cursor = reserve(self, &self->plain, 1 + VARINT_MAX_BYTES + size);
  if (!cursor) return NULL;
  *cursor++ = (uint8_t)((field << WIRE_TYPE_BITS) | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  size_t rest = size;
  for (; rest >= 0x80; rest >>= 7) *cursor++ = (uint8_t)(rest | 0x80);
  *cursor++ = (uint8_t)rest;
  self->plain.length = (size_t)(cursor - self->plain.bytes) + size;
  return cursor;
}

static void put_message(encoder *self, profile_field field, const ProtobufCMessage *message) {
  uint8_t *content = open_field(self, field, protobuf_c_message_get_packed_size(message));
  if (content) protobuf_c_message_pack(message, content);
}

static void put_value_type(encoder *self, profile_field field, document_value_type type) {
  wire_value_type message = PERFTOOLS__PROFILES__VALUE_TYPE__INIT;
  message.type = type.type;
  message.unit = type.unit;
  put_message(self, field, &message.base);
}

static void put_header(encoder *self) {
  const document *source = self->source;
  for (size_t at = 0; at < source->sample_type_count; at++) {
    put_value_type(self, FIELD_SAMPLE_TYPE, source->sample_types[at]);
  }
  if (source->period_type.type || source->period_type.unit)
    put_value_type(self, FIELD_PERIOD_TYPE, source->period_type);

  wire_profile message = PERFTOOLS__PROFILES__PROFILE__INIT;
  const uint32_t *comments = document_comments(source, &message.n_comment);
  message.comment = reserve(self, &self->ids, message.n_comment * sizeof *message.comment);
  if (!message.comment) return;
  for (size_t at = 0; at < message.n_comment; at++) message.comment[at] = comments[at];
  message.time_nanos = source->start_epoch_ns;
  message.duration_nanos = source->duration_ns;
  message.period = source->period;
  message.default_sample_type = source->default_sample_type;
  uint8_t *content = reserve(self, &self->plain, protobuf_c_message_get_packed_size(&message.base));
  if (content) self->plain.length += protobuf_c_message_pack(&message.base, content);
}

static wire_label label_message(document_label label) {
  wire_label message = PERFTOOLS__PROFILES__LABEL__INIT;
  message.key = label.key;
  message.str = label.text;
  message.num = label.number;
  message.num_unit = (int64_t)label.unit;
  // Readers drop a zero that has no unit. The key is what they assume for the other numbers.
  if (!label.text && !label.number && !label.unit) message.num_unit = label.key;
  return message;
}

static void put_sample(encoder *self, document_sample *sample) {
  wire_sample message = PERFTOOLS__PROFILES__SAMPLE__INIT;
  const uint32_t *stack = document_stack_at(self->source, sample->stack, &message.n_location_id);
  const document_label *labels = document_labels_at(self->source, sample->labels, &message.n_label);
  uint64_t *ids = reserve(self, &self->ids, message.n_location_id * sizeof *ids);
  wire_label *children = reserve(self, &self->children, message.n_label * sizeof *children);
  message.label = (wire_label **)reserve(self, &self->pointers, message.n_label * sizeof(void *));
  if (!ids || !children || !message.label) return;
  for (size_t at = 0; at < message.n_location_id; at++) ids[at] = stack[at];
  for (size_t at = 0; at < message.n_label; at++) {
    children[at] = label_message(labels[at]);
    message.label[at] = &children[at];
  }
  message.location_id = ids;
  message.n_value = self->source->sample_type_count;
  message.value = sample->values;
  put_message(self, FIELD_SAMPLE, &message.base);
}

static void put_location(encoder *self, uint32_t id, bool *named_mappings) {
  wire_location message = PERFTOOLS__PROFILES__LOCATION__INIT;
  const document_location *location = document_location_at(self->source, id, &message.n_line);
  wire_line *children = reserve(self, &self->children, message.n_line * sizeof *children);
  message.line = (wire_line **)reserve(self, &self->pointers, message.n_line * sizeof(void *));
  if (!children || !message.line) return;
  for (size_t at = 0; at < message.n_line; at++) {
    children[at] = (wire_line)PERFTOOLS__PROFILES__LINE__INIT;
    children[at].function_id = location->lines[at].function;
    children[at].line = location->lines[at].line;
    message.line[at] = &children[at];
    named_mappings[location->mapping] = true;
  }
  message.id = id;
  message.mapping_id = location->mapping;
  message.address = location->address;
  put_message(self, FIELD_LOCATION, &message.base);
}

static void put_mapping(encoder *self, uint32_t id, bool named) {
  const document_mapping *mapping = table_at(&self->source->mappings, id - 1);
  wire_mapping message = PERFTOOLS__PROFILES__MAPPING__INIT;
  message.id = id;
  message.memory_start = mapping->start;
  message.memory_limit = mapping->limit;
  message.file_offset = mapping->file_offset;
  message.filename = mapping->file;
  message.build_id = mapping->build_id;
  message.has_functions = named; // or pprof looks for the library and names the addresses itself
  put_message(self, FIELD_MAPPING, &message.base);
}

static void put_locations_and_mappings(encoder *self) {
  const document *source = self->source;
  bool *named = calloc((size_t)source->mappings.count + 1, sizeof *named);
  if (!named) {
    self->failed = true;
    return;
  }
  for (uint32_t id = 1; id <= pool_count(&source->locations); id++) put_location(self, id, named);
  for (uint32_t id = 1; id <= source->mappings.count; id++) put_mapping(self, id, named[id]);
  free(named);
}

// No system_name: where it equals the name, pprof treats it as C++ and strips "<...>" and "(...)".
static void put_function(encoder *self, uint32_t id) {
  const document_function *function = table_at(&self->source->functions, id - 1);
  wire_function message = PERFTOOLS__PROFILES__FUNCTION__INIT;
  message.id = id;
  message.name = function->name;
  message.filename = function->file;
  message.start_line = function->first_line;
  put_message(self, FIELD_FUNCTION, &message.base);
}

static void put_string(encoder *self, uint32_t id) {
  size_t length = 0;
  const uint8_t *text = pool_at(&self->source->strings, id, &length);
  uint8_t *content = open_field(self, FIELD_STRING, length);
  if (content) memcpy(content, text, length);
}

bool document_encode(const document *source, buffer *output) {
  encoder self = {.source = source, .output = output};
  if (!gzip_begin(&self.stream)) return false;
  put_header(&self);
  for (uint32_t at = 0; at < source->samples.count; at++) put_sample(&self, table_at(&source->samples, at));
  put_locations_and_mappings(&self);
  for (uint32_t id = 1; id <= source->functions.count; id++) put_function(&self, id);
  for (uint32_t id = 0; id < pool_count(&source->strings); id++) put_string(&self, id);
  compress_plain(&self, true);

  deflateEnd(&self.stream);
  buffer_clear(&self.plain);
  buffer_clear(&self.ids);
  buffer_clear(&self.children);
  buffer_clear(&self.pointers);
  return !self.failed;
}
