// A context holds the labels and trace that `with_labels` and `with_trace` have set on a fiber, in a form that the job
// can read without calling Ruby. It is nil or a frozen Array: first the trace or nil, then the labels as key, value,
// key, value... Keys and values are frozen Strings.
#pragma once

#include <ruby.h>
#include <stdint.h>

enum { CONTEXT_TRACE, CONTEXT_FIRST_LABEL };
enum { CONTEXT_LABEL_LIMIT = 64, CONTEXT_TEXT_LIMIT_BYTES = 1024 };

// Identifies what an endpoint belongs to: a root span or, without one, a single `with_trace` call.
typedef struct {
  uint64_t root_span_id; // 0 without a root span
  uint64_t serial;       // 0 with a root span
} endpoint_owner;

typedef struct {
  endpoint_owner owner;
  endpoint_owner request; // the owner of the outermost trace that shares this endpoint
  uint64_t span_id;
  int64_t started_ns; // on the wall clock, until the trace has been counted as a request; otherwise 0
  int64_t queued_ns;  // how long the request waited before the process took it
  bool failed;
  uint32_t in_flight_slot; // its slot in threads/in_flight.h plus one, or 0
  VALUE endpoint;          // a frozen String, or nil
  VALUE named_by;          // the enclosing trace that shares this endpoint, or nil
  VALUE trace_id;          // a frozen String, or nil
} trace;

static inline trace *context_trace(VALUE context) {
  VALUE object = NIL_P(context) ? Qnil : RARRAY_AREF(context, CONTEXT_TRACE);
  return NIL_P(object) ? NULL : RTYPEDDATA_DATA(object);
}
