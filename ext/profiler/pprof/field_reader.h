// Walks the fields of one protobuf message without unpacking them. Needs no GVL.
#pragma once

#include "pprof/wire.h"

#include <stdbool.h>

typedef struct {
  const uint8_t *cursor;
  const uint8_t *end;
} field_reader;

typedef struct {
  uint64_t number;
  ProtobufCWireType type;
  uint64_t value;         // an integer, or the size of `content`
  const uint8_t *content; // set unless the field is a varint
} wire_field;

typedef enum { READ_OK, READ_TRUNCATED, READ_MALFORMED } read_result;

read_result field_reader_varint(field_reader *self, uint64_t *value);
// A field that is cut off after its tag still has its number and type.
read_result field_reader_next(field_reader *self, wire_field *field);

static inline bool field_reader_done(const field_reader *self) { return self->cursor == self->end; }
