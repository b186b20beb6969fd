#include "pprof/field_reader.h"

read_result field_reader_varint(field_reader *self, uint64_t *value) {
  *value = 0;
  for (unsigned at = 0; at < VARINT_MAX_BYTES; at++) {
    if (field_reader_done(self)) return READ_TRUNCATED;
    uint8_t byte = *self->cursor++;
    *value |= (uint64_t)(byte & 0x7F) << (7 * at);
    if (byte < 0x80) return READ_OK;
  }
  return READ_MALFORMED;
}

static read_result take(field_reader *self, wire_field *field, uint64_t size) {
  if (size > (uint64_t)(self->end - self->cursor)) return READ_TRUNCATED;
  field->value = size;
  field->content = self->cursor;
  self->cursor += size;
  return READ_OK;
}

read_result field_reader_next(field_reader *self, wire_field *field) {
  *field = (wire_field){0};
  uint64_t tag = 0;
  read_result result = field_reader_varint(self, &tag);
  if (result != READ_OK) return result;
  field->number = tag >> WIRE_TYPE_BITS;
  field->type = (ProtobufCWireType)(tag & ((1U << WIRE_TYPE_BITS) - 1));
  if (field->number == 0) return READ_MALFORMED;
  switch (field->type) {
  case PROTOBUF_C_WIRE_TYPE_VARINT:
    return field_reader_varint(self, &field->value);
  case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
    result = field_reader_varint(self, &field->value);
    return result == READ_OK ? take(self, field, field->value) : result;
  case PROTOBUF_C_WIRE_TYPE_64BIT:
    return take(self, field, sizeof(uint64_t));
  case PROTOBUF_C_WIRE_TYPE_32BIT:
    return take(self, field, sizeof(uint32_t));
  default:
    return READ_MALFORMED;
  }
}
