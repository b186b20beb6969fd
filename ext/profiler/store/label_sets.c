#include "store/label_sets.h"

#include <stddef.h>
#include <string.h>

// These limits let a window hold one label set for each sampled request, in about 20 MB.
enum { SET_LIMIT = 1 << 17, TEXT_LIMIT = 1 << 17, SET_BYTE_LIMIT = 8 << 20, TEXT_BYTE_LIMIT = 4 << 20 };

typedef struct {
  endpoint_owner owner;
  uint32_t text;
  uint32_t holder; // the entry whose text applies: this one, or that of the request in which this root span began
} endpoint_entry;

void label_sets_init(label_sets *self) {
  pool_init(&self->texts, TEXT_LIMIT, TEXT_BYTE_LIMIT);
  pool_init(&self->sets, SET_LIMIT, SET_BYTE_LIMIT);
  table_init(&self->endpoints, sizeof(endpoint_owner), sizeof(endpoint_entry), SET_LIMIT);
  memset(self->recent, 0, sizeof self->recent);
}

void label_sets_clear(label_sets *self) {
  pool_clear(&self->texts);
  pool_clear(&self->sets);
  table_clear(&self->endpoints);
  label_sets_init(self);
}

void label_sets_mark(const label_sets *self) {
  for (int index = 0; index < RECENT_ENDPOINT_COUNT; index++) rb_gc_mark(self->recent[index].endpoint);
}

size_t label_sets_bytes(const label_sets *self) {
  return pool_bytes(&self->texts) + pool_bytes(&self->sets) + table_bytes(&self->endpoints);
}

uint32_t label_sets_intern_text(label_sets *self, VALUE text) {
  if (!RB_TYPE_P(text, T_STRING)) return TABLE_NONE;
  const char *bytes = RSTRING_PTR(text);
  size_t length = RSTRING_LEN(text);
  if (length > CONTEXT_TEXT_LIMIT_BYTES) {
    length = CONTEXT_TEXT_LIMIT_BYTES;
    while (length > 0 && ((unsigned char)bytes[length] & 0xC0U) == 0x80U) length--; // keep characters whole
  }
  return pool_intern(&self->texts, bytes, length);
}

static size_t recent_index(endpoint_owner owner) { return table_hash(&owner, sizeof owner) % RECENT_ENDPOINT_COUNT; }

static endpoint_entry *holder_of(const label_sets *self, uint32_t index) {
  return table_at(&self->endpoints, ((endpoint_entry *)table_at(&self->endpoints, index))->holder);
}

void label_sets_name_endpoint(label_sets *self, endpoint_owner owner, VALUE endpoint) {
  uint32_t index = table_find(&self->endpoints, &owner);
  if (index == TABLE_NONE) {
    size_t slot = recent_index(owner);
    self->recent[slot].owner = owner;
    self->recent[slot].endpoint = endpoint;
  } else {
    holder_of(self, index)->text = label_sets_intern_text(self, endpoint);
  }
}

uint32_t label_sets_intern_request(label_sets *self, const trace *sampled) {
  uint32_t known = self->endpoints.count;
  uint32_t index = table_intern(&self->endpoints, &sampled->request);
  if (index != known) return index;
  ((endpoint_entry *)table_at(&self->endpoints, index))->holder = index;
  while (!NIL_P(sampled->named_by)) sampled = RTYPEDDATA_DATA(sampled->named_by);
  size_t slot = recent_index(sampled->owner);
  bool named_lately = memcmp(&self->recent[slot].owner, &sampled->owner, sizeof sampled->owner) == 0;
  label_sets_name_endpoint(self, sampled->owner, named_lately ? self->recent[slot].endpoint : sampled->endpoint);
  return index;
}

// A root span that began inside a request takes that request's endpoint, even if the endpoint is set later.
static void remember_endpoint(label_sets *self, const trace *sampled) {
  uint32_t request = label_sets_intern_request(self, sampled);
  if (request == TABLE_NONE || memcmp(&sampled->owner, &sampled->request, sizeof sampled->owner) == 0) return;
  uint32_t root = table_intern(&self->endpoints, &sampled->owner);
  if (root != TABLE_NONE) ((endpoint_entry *)table_at(&self->endpoints, root))->holder = request;
}

uint32_t label_sets_intern(label_sets *self, VALUE context) {
  if (NIL_P(context)) return LABELS_NONE;
  const trace *sampled = context_trace(context);
  label_set set;
  set.owner = sampled ? sampled->owner : (endpoint_owner){0};
  set.request = sampled ? sampled->request : (endpoint_owner){0};
  set.span_id = sampled ? sampled->span_id : 0;
  set.trace_id = sampled ? label_sets_intern_text(self, sampled->trace_id) : TABLE_NONE;
  size_t count = RARRAY_LEN(context) - CONTEXT_FIRST_LABEL;
  for (size_t index = 0; index < count; index++) {
    set.texts[index] = label_sets_intern_text(self, RARRAY_AREF(context, CONTEXT_FIRST_LABEL + index));
    if (set.texts[index] == TABLE_NONE) return LABELS_DROPPED;
  }
  uint32_t id = pool_intern(&self->sets, &set, offsetof(label_set, texts) + (count * sizeof *set.texts));
  if (sampled && id != TABLE_NONE) remember_endpoint(self, sampled);
  return id;
}

const label_set *label_sets_at(const label_sets *self, uint32_t id, size_t *label_count) {
  size_t length = 0;
  const label_set *set = pool_at(&self->sets, id, &length);
  *label_count = (length - offsetof(label_set, texts)) / (2 * sizeof *set->texts);
  return set;
}

uint32_t label_sets_find_request(const label_sets *self, endpoint_owner owner) {
  return table_find(&self->endpoints, &owner);
}

uint32_t label_sets_endpoint(const label_sets *self, endpoint_owner owner) {
  return label_sets_request_endpoint(self, label_sets_find_request(self, owner));
}

uint32_t label_sets_request_endpoint(const label_sets *self, uint32_t request) {
  return request == TABLE_NONE ? TABLE_NONE : holder_of(self, request)->text;
}
