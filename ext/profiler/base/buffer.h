// A growing block of malloc memory. Zeroed, it is empty. Needs no GVL.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint8_t *bytes;  // moves when the buffer grows
  size_t length;   // bytes in use
  size_t capacity; // bytes allocated
} buffer;

// Room for `size` bytes after those in use, or NULL when out of memory. The length stays as it is.
void *buffer_reserve(buffer *self, size_t size);
bool buffer_append(buffer *self, const void *bytes, size_t size);
void buffer_clear(buffer *self);
