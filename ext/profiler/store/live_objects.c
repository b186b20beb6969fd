#include "store/live_objects.h"

#include "base/block.h"
#include "base/random.h"

enum { FIRST_CAPACITY = 256, COUNT_AFTER_THINNING = LIVE_OBJECT_LIMIT / 4 * 3 };

void live_objects_clear(live_objects *self) {
  block_free(self->slots, live_objects_bytes(self));
  *self = (live_objects){.random = self->random};
}

static size_t bytes_for(uint32_t capacity) { return capacity * (sizeof(live_object) + (sizeof(uintptr_t) / 2)); }
size_t live_objects_bytes(const live_objects *self) { return bytes_for(self->capacity); }

static inline uint32_t home_of(const live_objects *self, uintptr_t address) {
  return (uint32_t)((address * 0x9E3779B97F4A7C15ULL) >> 40U) & (self->capacity - 1);
}

// Returns the slot that holds the address, or the empty slot where it belongs.
static inline uint32_t slot_for(const live_objects *self, uintptr_t address) {
  uint32_t at = home_of(self, address);
  while (self->slots[at].address && self->slots[at].address != address) at = (at + 1) & (self->capacity - 1);
  return at;
}

static void put(live_objects *self, live_object object) {
  live_object *slot = &self->slots[slot_for(self, object.address)];
  if (!slot->address) self->young[self->young_count++] = object.address;
  self->count += slot->address == 0;
  self->live_bytes += live_object_bytes(&object) - (slot->address ? live_object_bytes(slot) : 0);
  *slot = object;
}

// Rehashes the objects into a new table, and drops those whose weight is 0.
static bool rebuild(live_objects *self, uint32_t capacity) {
  live_objects rebuilt = {.slots = block_new(bytes_for(capacity)), .capacity = capacity, .random = self->random};
  if (!rebuilt.slots) return false;
  rebuilt.young = (uintptr_t *)(rebuilt.slots + capacity);
  for (uint32_t at = 0; at < self->capacity; at++) {
    if (self->slots[at].address && self->slots[at].weight) put(&rebuilt, self->slots[at]);
  }
  block_free(self->slots, live_objects_bytes(self));
  *self = rebuilt;
  return true;
}

// Sets each weight below `weight` to either `weight` or 0, with a probability that keeps its expected value. Returns
// how many objects still have a weight.
static uint32_t raise_weights(live_objects *self, uint32_t weight) {
  uint32_t kept = 0;
  for (uint32_t at = 0; at < self->capacity; at++) {
    live_object *each = &self->slots[at];
    if (!each->address || !each->weight) continue;
    if (each->weight < weight) each->weight = random_below(&self->random, weight) < each->weight ? weight : 0;
    kept += each->weight != 0;
  }
  return kept;
}

// Drops the lightest objects first, because they contribute least to the totals.
static bool thin(live_objects *self) {
  uint64_t total = 0;
  for (uint32_t at = 0; at < self->capacity; at++) total += self->slots[at].address ? self->slots[at].weight : 0;
  uint64_t weight = (total / LIVE_OBJECT_LIMIT / 2) + 2;
  while (weight < UINT32_MAX && raise_weights(self, (uint32_t)weight) > COUNT_AFTER_THINNING)
    weight += (weight + 1) / 2;
  return rebuild(self, 2 * LIVE_OBJECT_LIMIT) && self->count < LIVE_OBJECT_LIMIT;
}

bool live_objects_add(live_objects *self, live_object object) {
  if (self->count >= LIVE_OBJECT_LIMIT && !thin(self)) return false;
  if (self->count >= self->capacity / 2 && !rebuild(self, self->capacity ? self->capacity * 2 : FIRST_CAPACITY)) {
    return false;
  }
  put(self, object);
  return true;
}

static void remove_at(live_objects *self, uint32_t hole) {
  // Entries that probed past the hole move back into it, so that a search does not stop early at an empty slot.
  uint32_t mask = self->capacity - 1;
  for (uint32_t at = (hole + 1) & mask; self->slots[at].address; at = (at + 1) & mask) {
    if (((at - home_of(self, self->slots[at].address)) & mask) < ((at - hole) & mask)) continue;
    self->slots[hole] = self->slots[at];
    hole = at;
  }
  self->slots[hole].address = 0;
  self->count--;
}

void live_objects_sweep(live_objects *self, bool all, object_fate (*judge)(live_object *, void *), void *data) {
  if (all) self->young_count = 0;
  for (uint32_t at = 0; all && at < self->capacity; at++) {
    if (self->slots[at].address) self->young[self->young_count++] = self->slots[at].address;
  }
  uint32_t kept = 0;
  for (uint32_t index = 0; index < self->young_count; index++) {
    uint32_t at = slot_for(self, self->young[index]);
    self->live_bytes -= live_object_bytes(&self->slots[at]);
    object_fate fate = judge(&self->slots[at], data);
    if (fate != FATE_DEAD) self->live_bytes += live_object_bytes(&self->slots[at]);
    if (fate == FATE_DEAD) remove_at(self, at);
    if (fate == FATE_YOUNG) self->young[kept++] = self->young[index];
  }
  self->young_count = kept;
}

bool live_objects_move(live_objects *self, uintptr_t (*new_address)(uintptr_t)) {
  if (self->capacity == 0) return true;
  for (uint32_t at = 0; at < self->capacity; at++) {
    if (self->slots[at].address) self->slots[at].address = new_address(self->slots[at].address);
  }
  if (rebuild(self, self->capacity)) return true;
  live_objects_clear(self);
  return false;
}
