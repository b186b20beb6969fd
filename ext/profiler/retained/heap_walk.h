// Walks the heap from the GC's roots, breadth first, and counts each object once, under the first path that reaches it.
// The shortest path is often meaningless, such as one through an inline cache or a stale word on a stack. So the walk
// starts from the program's constants and variables, and only then follows code, stacks and the profiler's own objects.
//
// The walk needs the GVL and a single Ractor. The GC must stay disabled for as long as the tree's VALUEs are used. The
// walk calls no Ruby method and checks for no interrupt, so no Ruby code runs meanwhile. It can raise NoMemoryError.
#pragma once

#include "retained/address_set.h"
#include "retained/allocation_sites.h"
#include "retained/edge_queue.h"
#include "retained/namespace.h"
#include "retained/path_tree.h"

typedef enum { WALK_COMPLETE, WALK_OUT_OF_TIME, WALK_OUT_OF_MEMORY } walk_outcome;

// The queues, from the highest priority to the lowest.
typedef enum {
  QUEUE_DATA,
  QUEUE_CODE,
  QUEUE_FIBERS,
  QUEUE_THREADS,
  QUEUE_PROFILER,
  QUEUE_LEFTOVERS,
  QUEUE_COUNT
} queue_name;

typedef enum {
  ROOT_CODE,
  ROOT_METHODS,
  ROOT_STACKS,
  ROOT_FIBER_LOCALS,
  ROOT_GLOBALS,
  ROOT_AT_EXIT,
  ROOT_FINALIZERS,
  ROOT_VM,
  ROOT_PROFILER,
  ROOT_COUNT
} fixed_root; // each value is also that root's index in the tree

typedef struct {
  path_tree paths;
  allocation_sites sites;
  walk_outcome outcome;
  int64_t code_bytes; // the size of the VM's internal objects for code, which are in no path

  int64_t deadline_ns;
  size_t byte_limit; // the limit on the walk's own memory
  uint32_t steps;    // counts up to the next check of the two limits
  uint32_t holder;   // the node whose references are being listed
  address_set seen;
  namespace names;
  edge_queue queues[QUEUE_COUNT];
} heap_walk;

void heap_walk_init(heap_walk *self, int64_t deadline_ns, size_t byte_limit);
// `roots` is an Array of [name, object] pairs. `threads` is an Array of the live Threads.
void heap_walk_run(heap_walk *self, VALUE roots, VALUE threads);
// Frees everything except the results.
void heap_walk_end(heap_walk *self);
