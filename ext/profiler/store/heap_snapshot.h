// The live heap as one flush found it: an entry for each sampled object or malloc block that is live, or that was live
// at the window's peak.
// An object can outlive any number of windows, and pinning its frames for that long would keep code, classes and
// whatever they hold alive. So a snapshot keeps the stacks and labels of its objects as plain text, in a document of
// its own, and the next snapshot copies from there just those that it still needs.
// Needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include <stdatomic.h>

#include "pprof/document_key.h"
#include "store/live_objects.h"
#include "store/sampling_error.h"

// In the order of their sample types.
typedef enum { HEAP_OBJECTS, HEAP_BYTES, HEAP_PEAK_BYTES, HEAP_VALUE_COUNT } heap_value;

// Live bytes, by what holds them.
typedef struct {
  int64_t objects;
  int64_t blocks;
} heap_size;

typedef struct {
  int64_t values[HEAP_VALUE_COUNT];
  bool inherited;     // whether `known` and not `row` says where it was allocated
  uint32_t row;       // in the window of this snapshot; TABLE_NONE if the stack is lost
  document_key known; // in the base's document
} heap_snapshot_entry;

typedef struct heap_snapshot {
  int holders;
  struct heap_snapshot *base; // the one that it inherits from, until its own export is over
  heap_snapshot_entry *entries;
  uint32_t count;
  uint32_t capacity;
  heap_size before; // at the end of the window before
  heap_size size;
  sampling_error errors[HEAP_VALUE_COUNT];
  bool restarted;     // objects of earlier windows were forgotten
  bool exporting;     // its window has yet to let go of it
  _Atomic bool named; // the two fields below are complete
  document *names;
  document_key *keys; // by entry, in `names`
} heap_snapshot;

// Starts with one reference, which is its window's. `previous` may be NULL. NULL when out of memory.
heap_snapshot *heap_snapshot_new(heap_snapshot *previous, uint32_t capacity);
heap_snapshot *heap_snapshot_hold(heap_snapshot *self);
// These two take NULL. The second drops the window's reference and marks the export as over.
void heap_snapshot_release(heap_snapshot *self);
void heap_snapshot_end_export(heap_snapshot *self);
size_t heap_snapshot_bytes(const heap_snapshot *self);

// Enters the object, which then refers to its entry. The caller sets the values. Needs `count` < `capacity`.
heap_snapshot_entry *heap_snapshot_add(heap_snapshot *self, const heap_snapshot *previous, live_object *object);

// Without the GVL. Adds the entries to the sample types of `target` from `column` on.
// `key_of_row` puts the stack and labels of a row, or of TABLE_NONE, into `target`.
void heap_snapshot_export(heap_snapshot *self, document *target, size_t column,
                          document_key (*key_of_row)(void *data, uint32_t row), void *data);
