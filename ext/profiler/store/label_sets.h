// Interns the labels and trace of a context as one id, and keeps the latest endpoint of each trace.
// Everything here needs the GVL and calls no Ruby, so it works in the job and in VM hooks.
#pragma once

#include "base/pool.h"
#include "store/context.h"

#define LABELS_NONE (TABLE_NONE - 1)
// The id of a context whose labels did not fit.
#define LABELS_DROPPED TABLE_NONE

enum { RECENT_ENDPOINT_COUNT = 256 };

typedef struct {
  endpoint_owner owner; // all zero without a trace
  endpoint_owner request;
  uint64_t span_id;
  uint32_t trace_id;                       // an id in `texts`, or TABLE_NONE
  uint32_t texts[2 * CONTEXT_LABEL_LIMIT]; // key, value, key, value...; only the used part is stored
} label_set;

typedef struct {
  pool texts;      // keys, values and endpoints
  pool sets;       // label_set
  table endpoints; // of the traces that have a sample
  struct {
    endpoint_owner owner;
    VALUE endpoint;
  } recent[RECENT_ENDPOINT_COUNT]; // of traces that have no sample yet, but may get one on another thread
} label_sets;

void label_sets_init(label_sets *self);
void label_sets_clear(label_sets *self);
void label_sets_mark(const label_sets *self);
size_t label_sets_bytes(const label_sets *self);

uint32_t label_sets_intern(label_sets *self, VALUE context);
// Returns TABLE_NONE for nil, and when there is no room.
uint32_t label_sets_intern_text(label_sets *self, VALUE text);
// Sets a trace's endpoint, which applies to its earlier samples too.
void label_sets_name_endpoint(label_sets *self, endpoint_owner owner, VALUE endpoint);

// The remaining functions also work without the GVL. Strings are returned as ids in `texts`.
const label_set *label_sets_at(const label_sets *self, uint32_t id, size_t *label_count);
// Returns TABLE_NONE if the owner has no endpoint.
uint32_t label_sets_endpoint(const label_sets *self, endpoint_owner owner);
// The first two return an id for a request, or TABLE_NONE. The third returns that request's latest endpoint.
uint32_t label_sets_intern_request(label_sets *self, const trace *sampled);
uint32_t label_sets_find_request(const label_sets *self, endpoint_owner owner);
uint32_t label_sets_request_endpoint(const label_sets *self, uint32_t request);
