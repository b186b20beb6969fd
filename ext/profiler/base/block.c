#include "base/block.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LARGE_BYTES SIZE_MAX // sanitizers lose track of what mremap moves
#else
#define LARGE_BYTES ((size_t)32 << 10U)
#endif

void *block_new(size_t size) {
  if (size < LARGE_BYTES) return calloc(1, size ? size : 1);
  void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return block == MAP_FAILED ? NULL : block;
}

void *block_grow(void *block, size_t size, size_t new_size) {
  if (new_size < LARGE_BYTES) return realloc(block, new_size);
#ifdef MREMAP_MAYMOVE
  if (block && size >= LARGE_BYTES) {
    void *moved = mremap(block, size, new_size, MREMAP_MAYMOVE);
    return moved == MAP_FAILED ? NULL : moved;
  }
#endif
  void *grown = block_new(new_size);
  if (!grown || !block) return grown;
  memcpy(grown, block, size);
  block_free(block, size);
  return grown;
}

void block_free(void *block, size_t size) {
  if (size < LARGE_BYTES) {
    free(block);
  } else if (block) {
    munmap(block, size);
  }
}
