// Short names for the generated pprof messages, and the framing of the outer Profile message.
// Profile is read and written one field at a time, so that only one inner message is ever held unpacked.
#pragma once

#include "pprof/profile.pb-c.h"

typedef Perftools__Profiles__Profile wire_profile;
typedef Perftools__Profiles__ValueType wire_value_type;
typedef Perftools__Profiles__Sample wire_sample;
typedef Perftools__Profiles__Label wire_label;
typedef Perftools__Profiles__Mapping wire_mapping;
typedef Perftools__Profiles__Location wire_location;
typedef Perftools__Profiles__Line wire_line;
typedef Perftools__Profiles__Function wire_function;

typedef enum {
  FIELD_SAMPLE_TYPE = 1,
  FIELD_SAMPLE,
  FIELD_MAPPING,
  FIELD_LOCATION,
  FIELD_FUNCTION,
  FIELD_STRING,
  FIELD_DROP_FRAMES,
  FIELD_KEEP_FRAMES,
  FIELD_TIME,
  FIELD_DURATION,
  FIELD_PERIOD_TYPE,
  FIELD_PERIOD,
  FIELD_COMMENT,
  FIELD_DEFAULT_SAMPLE_TYPE,
  FIELD_DOC_URL,
  FIELD_END,
} profile_field;

enum { WIRE_TYPE_BITS = 3, VARINT_MAX_BYTES = 10 };
