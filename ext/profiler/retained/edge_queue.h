// A FIFO queue of the objects that the walk has found but not yet visited. It frees memory as it empties. A zeroed
// struct is an empty queue. It never calls Ruby, and is not thread-safe.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

typedef struct {
  VALUE object;
  uint32_t holder : 24; // a node of the path tree
  uint32_t kind : 8;    // the edge_kind of the reference from the holder
  uint32_t name;
} queued_edge;

typedef struct {
  struct edge_chunk *first;
  struct edge_chunk *last;
  size_t bytes;
} edge_queue;

void edge_queue_clear(edge_queue *self);
// Returns false when out of memory.
bool edge_queue_push(edge_queue *self, queued_edge entry);
// Returns false when the queue is empty.
bool edge_queue_pop(edge_queue *self, queued_edge *entry);
