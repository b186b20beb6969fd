// A hash table that numbers fixed-size entries 0, 1, 2... in the order they are first seen.
// An entry starts with its key, which must have no padding; the rest is the caller's and starts zeroed.
// It never calls Ruby, so it works in VM hooks and without the GVL. It has no lock.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TABLE_NONE UINT32_MAX

typedef struct {
  uint8_t *entries;    // `count` entries of `entry_size` bytes; moves when the table grows
  uint32_t *slots;     // open addressing: an entry's index plus one, or 0
  uint32_t count;      // entries in use
  uint32_t capacity;   // entries allocated; there are twice as many slots
  uint32_t key_size;   // a multiple of 4
  uint32_t entry_size; // at least `key_size`
  uint32_t limit;      // most entries ever held
} table;

// Allocates nothing, so it cannot fail.
void table_init(table *self, size_t key_size, size_t entry_size, uint32_t limit);
// Leaves the table empty and usable.
void table_clear(table *self);

// The key's index, or TABLE_NONE.
uint32_t table_find(const table *self, const void *key);
// The key's index, adding it if need be. TABLE_NONE at the limit or out of memory.
uint32_t table_intern(table *self, const void *key);

size_t table_bytes(const table *self);
uint64_t table_hash(const void *bytes, size_t length);

// Valid until the next `table_intern`.
static inline void *table_at(const table *self, uint32_t index) {
  return self->entries + ((size_t)index * self->entry_size);
}
