#include "base/pool.h"

#include <stdbool.h>
#include <string.h>

#include "base/block.h"

enum { ALIGNMENT = 8, FIRST_CAPACITY = 256 };

typedef struct {
  uint32_t hash;
  uint32_t collisions; // earlier strings with this hash and other bytes
} pool_key;

typedef struct {
  pool_key key;
  uint32_t block; // offset in units of ALIGNMENT
  uint32_t length;
} pool_entry;

void pool_init(pool *self, uint32_t count_limit, size_t byte_limit) {
  *self = (pool){.byte_limit = byte_limit};
  table_init(&self->index, sizeof(pool_key), sizeof(pool_entry), count_limit);
}

void pool_clear(pool *self) {
  table_clear(&self->index);
  block_free(self->bytes, self->capacity);
  pool_init(self, self->index.limit, self->byte_limit);
}

const void *pool_at(const pool *self, uint32_t id, size_t *length) {
  const pool_entry *entry = table_at(&self->index, id);
  if (length) *length = entry->length;
  return self->bytes + ((size_t)entry->block * ALIGNMENT);
}

static bool reserve(pool *self, size_t size) {
  if (size > self->byte_limit - self->used || (self->used + size) / ALIGNMENT > UINT32_MAX) return false;
  if (self->used + size <= self->capacity) return true;
  size_t capacity = self->capacity ? self->capacity : FIRST_CAPACITY;
  while (capacity < self->used + size) capacity *= 2;
  uint8_t *bytes = block_grow(self->bytes, self->capacity, capacity);
  if (!bytes) return false;
  self->bytes = bytes;
  self->capacity = capacity;
  return true;
}

uint32_t pool_intern(pool *self, const void *bytes, size_t length) {
  if (length > UINT32_MAX - ALIGNMENT) return TABLE_NONE;
  pool_key key = {.hash = (uint32_t)table_hash(bytes, length)};
  for (uint32_t id; (id = table_find(&self->index, &key)) != TABLE_NONE; key.collisions++) {
    size_t found_length = 0;
    const void *found = pool_at(self, id, &found_length);
    if (found_length == length && (length == 0 || memcmp(found, bytes, length) == 0)) return id;
  }

  size_t size = ((length / ALIGNMENT) + 1) * ALIGNMENT;
  uint32_t id = reserve(self, size) ? table_intern(&self->index, &key) : TABLE_NONE;
  if (id == TABLE_NONE) return TABLE_NONE;
  pool_entry *entry = table_at(&self->index, id);
  entry->block = (uint32_t)(self->used / ALIGNMENT);
  entry->length = (uint32_t)length;
  if (length > 0) memcpy(self->bytes + self->used, bytes, length);
  self->bytes[self->used + length] = 0;
  self->used += size;
  return id;
}

size_t pool_bytes(const pool *self) { return table_bytes(&self->index) + self->capacity; }
