// Finds the lines that allocated each path's objects, by joining the walk with the live heap of a running session. The
// session has only a sample of the objects, so the amounts are estimates. The rules of retained/references.h apply.
#pragma once

#include "base/pool.h"
#include "retained/address_set.h"
#include "session/session.h"

typedef struct {
  uint32_t node; // an index in the path tree; `node` and `site` form the key
  uint32_t site;
  int64_t objects;
  int64_t bytes;
} site_share;

typedef struct {
  table shares; // site_share
  pool texts;   // the sites' names, such as "app/models/order.rb:12"

  const session *source; // NULL without a live heap
  bool has_blocks;       // false where malloc is not sampled
  address_set addresses; // the keys of `sampled`, which are faster to test here
  table sampled;
  table files;
} allocation_sites;

// Copies the sampled objects of the session with the largest live heap.
void allocation_sites_init(allocation_sites *self);
// Call this for each object that the walk counts. When memory runs out, some objects get no site.
void allocation_sites_note(allocation_sites *self, VALUE object, uint32_t node, int64_t objects, int64_t bytes);
// This is also safe on a zeroed struct.
void allocation_sites_clear(allocation_sites *self);
