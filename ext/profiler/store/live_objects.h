// The sampled objects that have not been freed, by address. It neither marks them nor looks into them.
// When it is full it thins itself out at random, and those that stay take on the weight of those that go.
// It never calls Ruby, so it works in VM hooks and during GC. It has no lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/objects.h"

// Sizing this many at a flush holds the GVL for a few milliseconds.
enum { LIVE_OBJECT_LIMIT = 1 << 14 };

typedef struct {
  uintptr_t address; // 0 in an empty slot
  uint32_t weight;   // how many objects it stands for
  uint32_t born;     // collections that had begun when it was allocated
  uint32_t line;     // a hash of its class and of the line that allocated it
  uint32_t place;    // a row of the current window or, if `counted`, an entry of the latest heap snapshot
  bool counted;
  uint64_t bytes; // when it was last measured; 0 before that
} live_object;

// All zero is empty.
typedef struct {
  live_object *slots; // open addressing; at most half are in use
  uintptr_t *young;   // the addresses that a minor collection could free; in the same block as the slots
  uint32_t young_count;
  uint32_t capacity; // a power of two
  uint32_t count;
  uint64_t random;
} live_objects;

// Leaves it empty and usable.
void live_objects_clear(live_objects *self);
size_t live_objects_bytes(const live_objects *self);

// False when out of memory.
bool live_objects_add(live_objects *self, live_object object);
// NULL if it holds no such address. Valid until the next change.
live_object *live_objects_find(live_objects *self, uintptr_t address);
// Asks about the young objects, or about all, and removes the dead.
void live_objects_sweep(live_objects *self, bool all, object_fate (*judge)(const live_object *, void *), void *data);
// Gives every object its new address. False, and empty, when out of memory.
bool live_objects_move(live_objects *self, uintptr_t (*new_address)(uintptr_t));
