// Numbers byte strings of any length 0, 1, 2... in the order they are first seen. Equal bytes get one number.
// It never calls Ruby, so it works in VM hooks and without the GVL. It has no lock.
#pragma once

#include "base/table.h"

typedef struct {
  table index;       // hash and collision count -> where the bytes are
  uint8_t *bytes;    // every string, each aligned to 8 and followed by a NUL; moves when the pool grows
  size_t used;       // bytes in use
  size_t capacity;   // bytes allocated
  size_t byte_limit; // most bytes ever held
} pool;

void pool_init(pool *self, uint32_t count_limit, size_t byte_limit);
// Leaves the pool empty and usable.
void pool_clear(pool *self);

// The string's number, adding it if need be. TABLE_NONE at a limit or out of memory.
// `bytes` must not point into this pool.
uint32_t pool_intern(pool *self, const void *bytes, size_t length);
// Valid until the next `pool_intern`. `length` may be NULL.
const void *pool_at(const pool *self, uint32_t id, size_t *length);

size_t pool_bytes(const pool *self);

static inline uint32_t pool_count(const pool *self) { return self->index.count; }
