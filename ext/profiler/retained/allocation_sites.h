// Joins a walk with the live heap of a running session: for each path, the lines that allocated its objects.
// The session has only a sample of them, so the amounts are estimates. The rules of retained/references.h apply.
#pragma once

#include "base/pool.h"
#include "retained/address_set.h"
#include "session/session.h"

typedef struct {
  uint32_t node; // of the path tree. These two are the key.
  uint32_t site;
  int64_t objects;
  int64_t bytes;
} site_share;

typedef struct {
  table shares; // site_share
  pool texts;   // of the sites, as "app/models/order.rb:12"

  const session *source; // NULL without a live heap
  bool has_blocks;       // false where malloc is not sampled
  address_set addresses; // of the sampled objects, which is quicker to ask than the next
  table sampled;
  table files;
} allocation_sites;

// Takes the sampled objects of the session that has followed the most.
void allocation_sites_init(allocation_sites *self);
// For each object of the walk. When memory runs out, some objects get no site.
void allocation_sites_note(allocation_sites *self, VALUE object, uint32_t node, int64_t objects, int64_t bytes);
// Takes one that is all zero too.
void allocation_sites_clear(allocation_sites *self);
