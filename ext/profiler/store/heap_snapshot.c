#include "store/heap_snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/document.internal.h"

heap_snapshot *heap_snapshot_new(heap_snapshot *previous, uint32_t capacity) {
  heap_snapshot *self = calloc(1, sizeof *self);
  heap_snapshot_entry *entries = self ? calloc((size_t)capacity + 1, sizeof *entries) : NULL;
  if (!entries) {
    free(self);
    return NULL;
  }
  self->holders = 1;
  self->exporting = true;
  self->entries = entries;
  self->capacity = capacity;
  if (previous) self->before = previous->size;
  // If the previous export did not finish, the objects that it inherited can still take their names from its base.
  heap_snapshot *base = previous && !previous->named ? previous->base : previous;
  self->base = base ? heap_snapshot_hold(base) : NULL;
  return self;
}

heap_snapshot *heap_snapshot_hold(heap_snapshot *self) {
  self->holders++;
  return self;
}

void heap_snapshot_release(heap_snapshot *self) {
  while (self && --self->holders == 0) {
    heap_snapshot *base = self->base;
    if (self->names) document_free(self->names);
    free(self->keys);
    free(self->entries);
    free(self);
    self = base;
  }
}

void heap_snapshot_end_export(heap_snapshot *self) {
  if (!self) return;
  self->exporting = false;
  if (self->named) {
    heap_snapshot_release(self->base);
    self->base = NULL;
    free(self->entries);
    self->entries = NULL;
  }
  heap_snapshot_release(self);
}

size_t heap_snapshot_bytes(const heap_snapshot *self) {
  if (!self) return 0;
  size_t bytes = sizeof *self + (self->entries ? self->capacity * sizeof *self->entries : 0);
  return bytes + (self->named ? (self->count * sizeof *self->keys) + document_bytes(self->names) : 0);
}

heap_snapshot_entry *heap_snapshot_add(heap_snapshot *self, const heap_snapshot *previous, live_object *object) {
  heap_snapshot_entry entry = {.row = object->counted ? TABLE_NONE : object->place};
  if (object->counted && previous) {
    entry.inherited = self->base == previous || previous->entries[object->place].inherited;
    entry.known = self->base == previous ? previous->keys[object->place] : previous->entries[object->place].known;
  }
  object->counted = true;
  object->place = self->count;
  self->entries[self->count] = entry;
  return &self->entries[self->count++];
}

// Sets each entry's key in `target`.
static void find_keys(heap_snapshot *self, document *target, document_key (*key_of_row)(void *, uint32_t), void *data) {
  for (uint32_t at = 0; at < self->count; at++) {
    self->keys[at] = self->entries[at].inherited ? self->entries[at].known : DOCUMENT_NO_KEY;
  }
  if (self->base) document_copy_keys(target, self->base->names, self->keys, self->count);
  for (uint32_t at = 0; at < self->count; at++) {
    if (!self->entries[at].inherited) self->keys[at] = key_of_row(data, self->entries[at].row);
  }
}

void heap_snapshot_export(heap_snapshot *self, document *target, size_t column,
                          document_key (*key_of_row)(void *data, uint32_t row), void *data) {
  self->keys = calloc((size_t)self->count + 1, sizeof *self->keys);
  self->names = document_new();
  if (!self->keys || !self->names) {
    document_fail(target, OUT_OF_MEMORY);
    return;
  }
  if (self->restarted) document_add_comment(target, "live heap: objects allocated before this window may be missing");
  find_keys(self, target, key_of_row, data);

  int64_t values[DOCUMENT_MAX_SAMPLE_TYPES] = {0};
  for (uint32_t at = 0; at < self->count && !document_failed(target); at++) {
    const int64_t *own = self->entries[at].values;
    if (own[HEAP_BYTES] == 0 && own[HEAP_PEAK_BYTES] == 0) continue;
    memcpy(&values[column], own, sizeof self->entries[at].values);
    document_add_values(target, self->keys[at].stack, self->keys[at].labels, values);
  }
  if (document_failed(target)) return;
  document_copy_keys(self->names, target, self->keys, self->count);
  self->named = !document_failed(self->names);
}
