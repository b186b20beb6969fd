// A heap snapshot is the live heap at one flush. It has an entry for each sampled object or malloc block that is live,
// or that was live at the window's peak.
//
// An object can outlive any number of windows, and pinning its frames for that long would keep code, classes and all
// that they reference alive. So a heap snapshot keeps stacks and labels as plain text in its own document, and the next
// one copies only those that it still needs.
// Everything here needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include <stdatomic.h>

#include "pprof/document_key.h"
#include "store/live_objects.h"
#include "store/sampling_error.h"

// These are in the order of their sample types.
typedef enum { HEAP_OBJECTS, HEAP_BYTES, HEAP_PEAK_BYTES, HEAP_VALUE_COUNT } heap_value;

// Live bytes, split into object slots and malloc blocks.
typedef struct {
  int64_t objects;
  int64_t blocks;
} heap_size;

typedef struct {
  int64_t values[HEAP_VALUE_COUNT];
  bool inherited;     // whether `known`, instead of `row`, says where it was allocated
  uint32_t row;       // in the window of this snapshot; TABLE_NONE if the stack is lost
  document_key known; // in the base's document
} heap_snapshot_entry;

typedef struct heap_snapshot {
  int holders;
  struct heap_snapshot *base; // the snapshot that it inherits from, until its own export is over
  heap_snapshot_entry *entries;
  uint32_t count;
  uint32_t capacity;
  heap_size before; // at the end of the previous window
  heap_size size;
  sampling_error errors[HEAP_VALUE_COUNT];
  bool restarted;     // objects of earlier windows were forgotten
  bool exporting;     // its window still holds a reference
  _Atomic bool named; // the two fields below are complete
  document *names;
  document_key *keys; // by entry, in `names`
} heap_snapshot;

// The new snapshot has one reference, which its window owns. `previous` may be NULL. Returns NULL when out of memory.
heap_snapshot *heap_snapshot_new(heap_snapshot *previous, uint32_t capacity);
heap_snapshot *heap_snapshot_hold(heap_snapshot *self);
// These two accept NULL. The second drops the window's reference and marks the export as over.
void heap_snapshot_release(heap_snapshot *self);
void heap_snapshot_end_export(heap_snapshot *self);
size_t heap_snapshot_bytes(const heap_snapshot *self);

// Adds an entry for the object, and makes the object refer to it. The caller sets the values. `count` must be less than
// `capacity`.
heap_snapshot_entry *heap_snapshot_add(heap_snapshot *self, const heap_snapshot *previous, live_object *object);

// Runs without the GVL. Adds the entries' values to the sample types of `target`, starting at `column`. `key_of_row`
// must add the stack and labels of a row, or of TABLE_NONE, to `target`.
void heap_snapshot_export(heap_snapshot *self, document *target, size_t column,
                          document_key (*key_of_row)(void *data, uint32_t row), void *data);
