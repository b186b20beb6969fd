// Finds the resource that a thread or fiber waits for, if it is one with a holder: a lock, or a connection from a pool.
// Everything here needs the main Ractor's GVL and `vm_stacks_are_read`, and calls no Ruby, unless marked otherwise.
#pragma once

#include "platform/vm_layout.h"
#include "store/label_names.h"

// At most this many different resources are tracked at once.
enum { AWAITED_LIMIT = 64 };

typedef struct {
  VALUE object;
  held_kind kind; // HELD_NOTHING for any other wait
} resource;

// `fiber` is the current fiber of a thread that is not running.
resource awaited_by_thread(vm_fiber fiber);

// There can be too many waiting fibers to check on each tick, so they are counted as their waits begin and end.
typedef struct {
  resource wanted;
  uint32_t fibers; // 0 for an entry that is free
} awaited_entry;

// Call it when a fiber has just yielded to its scheduler. Returns NULL if it waits for something else, or if all
// entries are in use.
awaited_entry *awaited_add_fiber(vm_fiber fiber);
void awaited_remove_fiber(awaited_entry *entry);
// Returns AWAITED_LIMIT entries.
const awaited_entry *awaited_entries(void);
// May run anywhere.
uint32_t awaited_fiber_count(void);
// Runs during a garbage collection.
void awaited_mark(void);
