#include "base/buffer.h"

#include "base/block.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

void *buffer_reserve(buffer *self, size_t size) {
  if (self->bytes && size <= self->capacity - self->length) return self->bytes + self->length;
  if (size > (SIZE_MAX / 2) - self->length) return NULL;
  size_t capacity = self->capacity ? self->capacity : FIRST_CAPACITY;
  while (capacity < self->length + size) capacity *= 2;
  uint8_t *bytes = block_grow(self->bytes, self->capacity, capacity);
  if (!bytes) return NULL;
  self->bytes = bytes;
  self->capacity = capacity;
  return bytes + self->length;
}

bool buffer_append(buffer *self, const void *bytes, size_t size) {
  void *room = buffer_reserve(self, size);
  if (!room) return false;
  if (size > 0) memcpy(room, bytes, size);
  self->length += size;
  return true;
}

void buffer_clear(buffer *self) {
  block_free(self->bytes, self->capacity);
  *self = (buffer){0};
}
