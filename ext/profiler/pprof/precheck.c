#include "pprof/precheck.h"

#include "pprof/field_reader.h"
#include "pprof/input_limits.h"

static const char FOREIGN[] = "not a pprof profile";

static bool has_right_type(const wire_field *field) {
  bool is_number = field->type == PROTOBUF_C_WIRE_TYPE_VARINT;
  bool is_block = field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
  if (field->number == FIELD_COMMENT) return is_number || is_block;
  return field->number <= FIELD_STRING || field->number == FIELD_PERIOD_TYPE ? is_block : is_number;
}

const char *precheck_profile(const uint8_t *bytes, size_t length) {
  size_t counts[FIELD_END] = {0}; // unknown fields are counted at 0
  for (field_reader reader = {bytes, bytes + length}; !field_reader_done(&reader);) {
    wire_field field;
    read_result result = field_reader_next(&reader, &field);
    size_t kind = field.number < FIELD_END ? field.number : 0;
    if (result == READ_MALFORMED || (kind && !has_right_type(&field))) return FOREIGN;
    if (result == READ_TRUNCATED) return kind && !counts[0] && counts[FIELD_SAMPLE_TYPE] ? "truncated" : FOREIGN;
    if (kind && field.content && field.value > INPUT_MAX_ENTRY_BYTES) {
      return "a string, sample or location is over the limit of 1 MiB";
    }
    counts[kind] += kind == FIELD_COMMENT && field.content ? field.value + 1 : 1;
    if (counts[kind] > INPUT_MAX_ENTRIES) return "over the limit of 4,000,000 entries in one table";
  }
  if (!counts[FIELD_SAMPLE_TYPE]) return counts[FIELD_STRING] ? "it has no sample types" : FOREIGN;
  if (!counts[FIELD_STRING]) return "truncated: it has no string table";
  return counts[FIELD_TIME] > 1 ? "several profiles are joined end to end; give them as separate files" : NULL;
}
