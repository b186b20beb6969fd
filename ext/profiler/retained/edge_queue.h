// The objects that a walk has found and not yet visited, first in, first out. It gives memory back as it empties.
// All zero is empty. It never calls Ruby, and has no lock.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

typedef struct {
  VALUE object;
  uint32_t holder : 24; // a node of the path tree
  uint32_t kind : 8;    // of the edge from the holder
  uint32_t name;
} queued_edge;

typedef struct {
  struct edge_chunk *first;
  struct edge_chunk *last;
  size_t bytes;
} edge_queue;

void edge_queue_clear(edge_queue *self);
// False when out of memory.
bool edge_queue_push(edge_queue *self, queued_edge entry);
// False when it is empty.
bool edge_queue_pop(edge_queue *self, queued_edge *entry);
