#include "base/table.h"

#include <stdbool.h>
#include <string.h>

#include "base/block.h"

enum { FIRST_CAPACITY = 16 };

static inline uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
  return hash ^ (hash >> 32);
}

uint64_t table_hash(const void *bytes, size_t length) {
  const uint8_t *cursor = bytes;
  uint64_t hash = length ^ (uintptr_t)&table_hash; // an address that varies, so no file can be made to collide
  uint64_t word = 0;
  for (; length >= sizeof word; length -= sizeof word, cursor += sizeof word) {
    memcpy(&word, cursor, sizeof word);
    hash = mix(hash, word);
  }
  for (word = 0; length > 0; length--) word = (word << 8) | *cursor++;
  return mix(hash, word);
}

void table_init(table *self, size_t key_size, size_t entry_size, uint32_t limit) {
  *self = (table){.key_size = (uint32_t)key_size, .entry_size = (uint32_t)entry_size, .limit = limit};
}

static size_t slot_bytes(uint32_t capacity) { return (size_t)capacity * 2 * sizeof(uint32_t); }
static size_t entry_bytes(const table *self, uint32_t capacity) { return (size_t)capacity * self->entry_size; }

void table_clear(table *self) {
  block_free(self->entries, entry_bytes(self, self->capacity));
  block_free(self->slots, slot_bytes(self->capacity));
  table_init(self, self->key_size, self->entry_size, self->limit);
}

// The slot that holds the key, or the empty one where it belongs.
static uint32_t *slot_for(const table *self, const void *key) {
  size_t mask = ((size_t)self->capacity * 2) - 1;
  for (size_t at = table_hash(key, self->key_size) & mask;; at = (at + 1) & mask) {
    uint32_t *slot = &self->slots[at];
    if (*slot == 0 || memcmp(table_at(self, *slot - 1), key, self->key_size) == 0) return slot;
  }
}

static bool grow(table *self) {
  if (self->capacity > UINT32_MAX / 4) return false;
  uint32_t capacity = self->capacity ? self->capacity * 2 : FIRST_CAPACITY;
  uint32_t *slots = block_new(slot_bytes(capacity));
  uint8_t *entries =
      slots ? block_grow(self->entries, entry_bytes(self, self->capacity), entry_bytes(self, capacity)) : NULL;
  if (!entries) {
    block_free(slots, slot_bytes(capacity));
    return false;
  }
  block_free(self->slots, slot_bytes(self->capacity));
  self->entries = entries;
  self->slots = slots;
  self->capacity = capacity;
  for (uint32_t index = 0; index < self->count; index++) *slot_for(self, table_at(self, index)) = index + 1;
  return true;
}

uint32_t table_find(const table *self, const void *key) {
  return self->capacity ? *slot_for(self, key) - 1 : TABLE_NONE;
}

uint32_t table_intern(table *self, const void *key) {
  uint32_t *slot = self->capacity ? slot_for(self, key) : NULL;
  if (slot && *slot) return *slot - 1;
  if (self->count >= self->limit) return TABLE_NONE;
  if (!slot || self->count == self->capacity) {
    if (!grow(self)) return TABLE_NONE;
    slot = slot_for(self, key);
  }
  uint8_t *entry = table_at(self, self->count);
  memcpy(entry, key, self->key_size);
  memset(entry + self->key_size, 0, self->entry_size - self->key_size);
  *slot = ++self->count;
  return self->count - 1;
}

size_t table_bytes(const table *self) { return entry_bytes(self, self->capacity) + slot_bytes(self->capacity); }
