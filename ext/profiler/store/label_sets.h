// Interns the labels and trace of a context as one number, and keeps the latest endpoint of each trace.
// Needs the GVL, and calls no Ruby, so it works in the job and in VM hooks.
#pragma once

#include "base/pool.h"
#include "store/context.h"

#define LABELS_NONE (TABLE_NONE - 1)
// What a context gets when there is no room left for its labels.
#define LABELS_DROPPED TABLE_NONE

enum { RECENT_ENDPOINT_COUNT = 256 };

typedef struct {
  endpoint_owner owner; // all zero without a trace
  endpoint_owner request;
  uint64_t span_id;
  uint32_t trace_id;                       // a text, or TABLE_NONE
  uint32_t texts[2 * CONTEXT_LABEL_LIMIT]; // key, value, key, value... as far as the set's length goes
} label_set;

typedef struct {
  pool texts;      // keys, values and endpoints
  pool sets;       // label_set
  table endpoints; // of the traces that have a sample
  struct {
    endpoint_owner owner;
    VALUE endpoint;
  } recent[RECENT_ENDPOINT_COUNT]; // of traces that have none yet, and may get one on another thread
} label_sets;

void label_sets_init(label_sets *self);
void label_sets_clear(label_sets *self);
void label_sets_mark(const label_sets *self);
size_t label_sets_bytes(const label_sets *self);

uint32_t label_sets_intern(label_sets *self, VALUE context);
// TABLE_NONE for nil, and when there is no room.
uint32_t label_sets_intern_text(label_sets *self, VALUE text);
// Names a trace, for its earlier samples too.
void label_sets_name_endpoint(label_sets *self, endpoint_owner owner, VALUE endpoint);

// The rest also works without the GVL. Texts are numbers in `texts`.
const label_set *label_sets_at(const label_sets *self, uint32_t id, size_t *label_count);
// TABLE_NONE without one.
uint32_t label_sets_endpoint(const label_sets *self, endpoint_owner owner);
// A number for the trace's request, or TABLE_NONE. The second gives the endpoint that it has by then.
uint32_t label_sets_intern_request(label_sets *self, const trace *sampled);
uint32_t label_sets_request_endpoint(const label_sets *self, uint32_t request);
