#include "retained/edge_queue.h"

#include "base/block.h"

// Most of a visit's time goes to cache misses, so objects are prefetched PREFETCH_DISTANCE entries ahead.
enum { CHUNK_ENTRIES = (1 << 14) - 1, PREFETCH_DISTANCE = 8, CACHE_LINE_BYTES = 64 };

typedef struct edge_chunk {
  struct edge_chunk *next;
  uint32_t pushed;
  uint32_t popped;
  queued_edge entries[CHUNK_ENTRIES];
} edge_chunk;

static void drop_first(edge_queue *self) {
  edge_chunk *dropped = self->first;
  self->first = dropped->next;
  if (!self->first) self->last = NULL;
  self->bytes -= sizeof *dropped;
  block_free(dropped, sizeof *dropped);
}

void edge_queue_clear(edge_queue *self) {
  while (self->first) drop_first(self);
}

bool edge_queue_push(edge_queue *self, queued_edge entry) {
  if (!self->last || self->last->pushed == CHUNK_ENTRIES) {
    edge_chunk *added = block_new(sizeof *added);
    if (!added) return false;
    *(self->last ? &self->last->next : &self->first) = added;
    self->last = added;
    self->bytes += sizeof *added;
  }
  self->last->entries[self->last->pushed++] = entry;
  return true;
}

bool edge_queue_pop(edge_queue *self, queued_edge *entry) {
  edge_chunk *chunk = self->first;
  if (!chunk || chunk->popped == chunk->pushed) return false;
  *entry = chunk->entries[chunk->popped++];
  uint32_t ahead = chunk->popped + PREFETCH_DISTANCE;
  if (ahead < chunk->pushed) {
    __builtin_prefetch((const void *)chunk->entries[ahead].object);
    __builtin_prefetch((const char *)chunk->entries[ahead].object + CACHE_LINE_BYTES - 1);
  }
  if (chunk->popped < chunk->pushed) return true;
  if (chunk->next) {
    drop_first(self);
  } else {
    chunk->pushed = chunk->popped = 0;
  }
  return true;
}
