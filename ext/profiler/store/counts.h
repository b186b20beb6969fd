// Holds one window's requests and queries, which are counted instead of sampled. Strings are stored as ids from
// store/label_sets.h. When a table is full, a count loses its endpoint, statement or stack, but still adds to the
// total. Nothing here calls Ruby.
#pragma once

#include <stdbool.h>

#include "base/table.h"
#include "store/label_sets.h"

typedef struct {
  int64_t duration_ns; // rounded, so that similar requests share an entry
  uint32_t endpoint;
  uint32_t failed;
  int64_t start_ns; // these two are 0 unless it is a `long_request`
  int64_t exact_ns;
  int64_t count;
  int64_t queued_ns; // the sum over all `count` requests
} request_count;

typedef struct {
  uint32_t stack;
  uint32_t statement;
  uint32_t endpoint;
  uint32_t repeats; // how often each request ran this statement from this stack, or 0 outside a request
  int64_t count;
} query_count;

// A request that spans several windows. Its start time identifies its samples in all of them.
typedef struct {
  endpoint_owner request;
  int64_t start_ns;    // since the epoch
  int64_t duration_ns; // so far
  bool has_ended;
} long_request;

typedef struct {
  table requests;        // request_count
  table queries;         // query_count
  table recent_queries;  // query_count, by request, because the endpoint and repeats are known only when it ends
  table slowest;         // the slowest few requests of each endpoint
  table slow_lengths;    // the same by request, once `counts_finish` has run
  table long_requests;   // long_request
  uint32_t kept_queries; // the entries of `recent_queries` that the last sum left there
  bool has_queue_time;
} counts;

void counts_init(counts *self);
void counts_clear(counts *self);
size_t counts_bytes(const counts *self);

// These three return false if some detail was lost. `start_ns` is 0 unless the request began before the window.
bool counts_add_request(counts *self, const trace *request, uint32_t endpoint, int64_t start_ns, int64_t duration_ns);
bool counts_add_query(counts *self, uint32_t stack, uint32_t statement, uint32_t request);
// Sums the recent queries by endpoint, except those of the request ids in `running`, which may still repeat.
bool counts_sum_queries(counts *self, const label_sets *labels, const table *running);
bool counts_need_summing(const counts *self);
// Call it at a cut, for each request that is still running.
void counts_add_unfinished(counts *self, endpoint_owner request, int64_t start_ns, int64_t age_ns);

// Call it after the window has ended.
void counts_finish(counts *self, const label_sets *labels);
// Call it after `counts_finish`. Returns the request's duration if it is among its endpoint's slowest, or else 0.
int64_t counts_slow_duration_ns(const counts *self, endpoint_owner request);
// Returns NULL for a request that began and ended in the window.
const long_request *counts_long_request(const counts *self, endpoint_owner request);
