// One window's requests and queries, which are counted and not sampled. Texts are numbers from store/label_sets.h.
// At a limit a count loses its endpoint, statement or stack, and still adds to the total. Calls no Ruby.
#pragma once

#include <stdbool.h>

#include "base/table.h"
#include "store/label_sets.h"

typedef struct {
  int64_t duration_ns; // rounded, so that similar requests share an entry
  uint32_t endpoint;
  uint32_t failed;
  int64_t count;
  int64_t queued_ns; // of all of them
} request_count;

typedef struct {
  uint32_t stack;
  uint32_t statement;
  uint32_t endpoint;
  uint32_t repeats; // how often each request ran this statement from this stack, or 0 outside a request
  int64_t count;
} query_count;

typedef struct {
  table requests;       // request_count
  table queries;        // query_count
  table recent_queries; // query_count, by request instead of endpoint: its name and repeats are known as it ends
  table slowest;        // a few requests of each endpoint
  table slow_lengths;   // the same by request, once `counts_finish` has run
  bool has_queue_time;
} counts;

void counts_init(counts *self);
void counts_clear(counts *self);
size_t counts_bytes(const counts *self);

// Both give false if some detail was lost.
bool counts_add_request(counts *self, const trace *request, uint32_t endpoint, int64_t duration_ns);
bool counts_add_query(counts *self, const label_sets *labels, uint32_t stack, uint32_t statement, uint32_t request);

// Once the window has ended.
void counts_finish(counts *self, const label_sets *labels);
// After that: how long the request took if it is among its endpoint's slowest, or else 0.
int64_t counts_slow_duration_ns(const counts *self, endpoint_owner request);
