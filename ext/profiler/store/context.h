// What `with_labels` and `with_trace` have put in force on a fiber, in a shape that the job can read without Ruby.
// A context is nil, or a frozen Array: the trace or nil, then the labels as key, value, key, value...
// Keys and values are frozen Strings.
#pragma once

#include <ruby.h>
#include <stdint.h>

enum { CONTEXT_TRACE, CONTEXT_FIRST_LABEL };
enum { CONTEXT_LABEL_LIMIT = 64, CONTEXT_TEXT_LIMIT_BYTES = 1024 };

// Whose endpoint it is: a root span's, or else that of one `with_trace` call.
typedef struct {
  uint64_t root_span_id; // 0 without one
  uint64_t serial;       // 0 with a root span
} endpoint_owner;

typedef struct {
  endpoint_owner owner;
  endpoint_owner request; // the owner of the outermost trace that shares this endpoint
  uint64_t span_id;
  int64_t started_ns; // on the wall clock, while it is yet to be counted as a request; otherwise 0
  int64_t queued_ns;  // how long the request waited before the process took it
  bool failed;
  uint32_t in_flight_slot; // one more than its place in threads/in_flight.h, or 0
  VALUE endpoint;          // a frozen String, or nil
  VALUE named_by;          // the enclosing trace that shares this endpoint, or nil
  VALUE trace_id;          // a frozen String, or nil
} trace;

static inline trace *context_trace(VALUE context) {
  VALUE object = NIL_P(context) ? Qnil : RARRAY_AREF(context, CONTEXT_TRACE);
  return NIL_P(object) ? NULL : RTYPEDDATA_DATA(object);
}
