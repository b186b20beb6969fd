// Memory for tables and buffers. Large blocks come straight from the system and go straight back. From malloc, those
// of each window would grow the arena of whichever thread took the sample, and make glibc slow to give back the
// program's own memory too. Works in VM hooks and without the GVL.
#pragma once

#include <stddef.h>

// Zeroed. NULL when out of memory.
void *block_new(size_t size);
// As realloc, for a block of `size` bytes or NULL. The added bytes are not zeroed.
void *block_grow(void *block, size_t size, size_t new_size);
// `size` is what the block was last given. Takes NULL.
void block_free(void *block, size_t size);
