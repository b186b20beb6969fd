#include "store/counts.h"

#include <stddef.h>

enum {
  ENTRY_LIMIT = 1 << 17,
  DETAILED_LIMIT = ENTRY_LIMIT - 8192, // the rest has room for every duration without an endpoint
  ENDPOINT_LIMIT = 1024,               // endpoints whose slowest requests are kept
  RECENT_BATCH = 1 << 14,
  LONG_LIMIT = 1 << 13,
  SLOWEST_KEPT = 3,
  DURATION_BITS = 7, // a rounded duration is then within 0.8%
};

typedef struct {
  endpoint_owner request;
  int64_t duration_ns;
} slow_request;

typedef struct {
  uint64_t endpoint;
  slow_request requests[SLOWEST_KEPT];
} slowest_of_endpoint;

void counts_init(counts *self) {
  table_init(&self->requests, offsetof(request_count, count), sizeof(request_count), ENTRY_LIMIT);
  table_init(&self->queries, offsetof(query_count, count), sizeof(query_count), ENTRY_LIMIT);
  table_init(&self->recent_queries, offsetof(query_count, count), sizeof(query_count), ENTRY_LIMIT);
  table_init(&self->slowest, sizeof(uint64_t), sizeof(slowest_of_endpoint), ENDPOINT_LIMIT);
  table_init(&self->slow_lengths, sizeof(endpoint_owner), sizeof(slow_request), ENDPOINT_LIMIT * SLOWEST_KEPT);
  table_init(&self->long_requests, sizeof(endpoint_owner), sizeof(long_request), LONG_LIMIT);
}

void counts_clear(counts *self) {
  table_clear(&self->requests);
  table_clear(&self->queries);
  table_clear(&self->recent_queries);
  table_clear(&self->slowest);
  table_clear(&self->slow_lengths);
  table_clear(&self->long_requests);
  self->kept_queries = 0;
  self->has_queue_time = false;
}

size_t counts_bytes(const counts *self) {
  return table_bytes(&self->requests) + table_bytes(&self->queries) + table_bytes(&self->recent_queries) +
         table_bytes(&self->slowest) + table_bytes(&self->long_requests);
}

// Returns the midpoint of the range of durations that have the same leading bits.
static int64_t rounded_ns(uint64_t duration_ns) {
  unsigned shift = 0;
  while (duration_ns >> shift >> DURATION_BITS) shift++;
  return (int64_t)((duration_ns >> shift << shift) + (UINT64_C(1) << shift >> 1U));
}

static uint32_t detailed_entry(table *entries, const void *key) {
  return entries->count < DETAILED_LIMIT ? table_intern(entries, key) : table_find(entries, key);
}

static void keep_if_slow(counts *self, uint64_t endpoint, slow_request candidate) {
  uint32_t index = table_intern(&self->slowest, &endpoint);
  if (index == TABLE_NONE) return;
  slow_request *kept = ((slowest_of_endpoint *)table_at(&self->slowest, index))->requests;
  slow_request *fastest = kept;
  for (int at = 1; at < SLOWEST_KEPT; at++) {
    if (kept[at].duration_ns < fastest->duration_ns) fastest = &kept[at];
  }
  if (candidate.duration_ns > fastest->duration_ns) *fastest = candidate;
}

static void add_long_request(counts *self, long_request added) {
  uint32_t index = table_intern(&self->long_requests, &added.request);
  if (index != TABLE_NONE) *(long_request *)table_at(&self->long_requests, index) = added;
}

void counts_add_unfinished(counts *self, endpoint_owner request, int64_t start_ns, int64_t age_ns) {
  add_long_request(self, (long_request){request, start_ns, age_ns > 0 ? age_ns : 1, false});
}

const long_request *counts_long_request(const counts *self, endpoint_owner request) {
  uint32_t index = table_find(&self->long_requests, &request);
  return index == TABLE_NONE ? NULL : table_at(&self->long_requests, index);
}

bool counts_add_request(counts *self, const trace *request, uint32_t endpoint, int64_t start_ns, int64_t duration_ns) {
  if (start_ns) add_long_request(self, (long_request){request->request, start_ns, duration_ns, true});
  keep_if_slow(self, endpoint, (slow_request){request->request, duration_ns});
  request_count key = {.duration_ns = rounded_ns(duration_ns), .endpoint = endpoint, .failed = request->failed};
  key.start_ns = start_ns;
  key.exact_ns = start_ns ? duration_ns : 0;
  uint32_t index = detailed_entry(&self->requests, &key);
  bool is_whole = index != TABLE_NONE;
  key.endpoint = TABLE_NONE;
  key.start_ns = key.exact_ns = 0;
  if (!is_whole) index = table_intern(&self->requests, &key);
  if (index == TABLE_NONE) return false;
  request_count *entry = table_at(&self->requests, index);
  entry->count++;
  entry->queued_ns += request->queued_ns;
  self->has_queue_time |= request->queued_ns > 0;
  return is_whole;
}

static bool add_queries(counts *self, query_count query) {
  uint32_t index = detailed_entry(&self->queries, &query);
  bool is_whole = index != TABLE_NONE;
  if (!is_whole) index = table_intern(&self->queries, &(query_count){TABLE_NONE, TABLE_NONE, TABLE_NONE, 0, 0});
  if (index != TABLE_NONE) ((query_count *)table_at(&self->queries, index))->count += query.count;
  return is_whole;
}

static bool add_recent_queries(counts *self, query_count query) {
  uint32_t index = table_intern(&self->recent_queries, &query);
  if (index != TABLE_NONE) ((query_count *)table_at(&self->recent_queries, index))->count += query.count;
  return index != TABLE_NONE;
}

bool counts_add_query(counts *self, uint32_t stack, uint32_t statement, uint32_t request) {
  return add_recent_queries(self, (query_count){stack, statement, request, 0, 1});
}

bool counts_need_summing(const counts *self) { return self->recent_queries.count >= self->kept_queries + RECENT_BATCH; }

bool counts_sum_queries(counts *self, const label_sets *labels, const table *running) {
  table recent = self->recent_queries;
  table_init(&self->recent_queries, recent.key_size, recent.entry_size, recent.limit);
  bool is_whole = true;
  for (uint32_t index = 0; index < recent.count; index++) {
    query_count query = *(query_count *)table_at(&recent, index);
    if (running && table_find(running, &query.endpoint) != TABLE_NONE) {
      if (self->recent_queries.count < ENTRY_LIMIT - RECENT_BATCH && add_recent_queries(self, query)) continue;
      is_whole = false;
    }
    query.endpoint = label_sets_request_endpoint(labels, query.endpoint);
    query.repeats = query.endpoint == TABLE_NONE ? 0 : (uint32_t)query.count;
    is_whole &= add_queries(self, query);
  }
  self->kept_queries = self->recent_queries.count;
  table_clear(&recent);
  return is_whole;
}

void counts_finish(counts *self, const label_sets *labels) {
  counts_sum_queries(self, labels, NULL);
  for (uint32_t endpoint = 0; endpoint < self->slowest.count; endpoint++) {
    const slow_request *kept = ((slowest_of_endpoint *)table_at(&self->slowest, endpoint))->requests;
    for (int at = 0; at < SLOWEST_KEPT && kept[at].duration_ns > 0; at++) {
      uint32_t index = table_intern(&self->slow_lengths, &kept[at].request);
      if (index != TABLE_NONE) *(slow_request *)table_at(&self->slow_lengths, index) = kept[at];
    }
  }
}

int64_t counts_slow_duration_ns(const counts *self, endpoint_owner request) {
  uint32_t index = table_find(&self->slow_lengths, &request);
  return index == TABLE_NONE ? 0 : ((slow_request *)table_at(&self->slow_lengths, index))->duration_ns;
}
