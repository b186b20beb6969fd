// A hash table of the sampled objects that have not been freed, keyed by address. It neither marks nor reads them.
// When it is full it drops objects at random, and raises the weights of the rest to make up for them.
// It never calls Ruby, so it works in VM hooks and during GC. It has no lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/objects.h"

// This limit bounds the work in a major collection, which checks every object in the table.
enum { LIVE_OBJECT_LIMIT = 1 << 14 };

// A sampled object, or in store/heap.c also a sampled malloc block.
typedef struct {
  uintptr_t address; // 0 in an empty slot
  uint32_t weight;   // how many objects it stands for
  uint32_t born;     // collections that had begun when it was allocated
  uint32_t line;     // a hash of its class and of the line that allocated it
  uint32_t place;    // a row of the current window or, if `counted`, an entry of the latest heap snapshot
  bool counted;
  bool is_block;
  bool is_estimate; // a block that stands for others too
  int64_t bytes;    // of each object that it stands for, or all that a block stands for
  uint64_t serial;  // see store/heap_peak.h
} live_object;

static inline int64_t live_object_bytes(const live_object *self) { return self->weight * self->bytes; }

// A zeroed struct is empty.
typedef struct {
  live_object *slots; // open addressing; at most half are in use
  uintptr_t *young;   // the addresses that a minor collection could free; in the same block as the slots
  uint32_t young_count;
  uint32_t capacity; // a power of two
  uint32_t count;
  int64_t live_bytes; // the total that all the objects stand for
  uint64_t random;
} live_objects;

// Leaves the table empty and usable.
void live_objects_clear(live_objects *self);
size_t live_objects_bytes(const live_objects *self);

// Returns false when out of memory.
bool live_objects_add(live_objects *self, live_object object);
// Calls `judge` on the young objects, or on all, and removes the dead ones. `judge` may change an object's `bytes`.
void live_objects_sweep(live_objects *self, bool all, object_fate (*judge)(live_object *, void *), void *data);
// Updates every address after compaction. When out of memory, it empties the table and returns false.
bool live_objects_move(live_objects *self, uintptr_t (*new_address)(uintptr_t));
