// What a thread or fiber waits for, if that has a holder: a lock, or a connection from a pool.
// Needs the GVL of the main Ractor and `vm_stacks_are_read`, and calls no Ruby, unless marked otherwise.
#pragma once

#include "platform/vm_layout.h"
#include "store/label_names.h"

// More different ones than this are not followed at once.
enum { AWAITED_LIMIT = 64 };

typedef struct {
  VALUE object;
  held_kind kind; // HELD_NOTHING for any other wait
} resource;

// For the running fiber of a thread that does not run.
resource awaited_by_thread(vm_fiber fiber);

// Parked fibers are too many to look at on each tick, so they are counted as they come and go.
typedef struct {
  resource wanted;
  uint32_t fibers; // 0 for an entry that is free
} awaited_entry;

// For a fiber that has just been left for its scheduler. NULL if it waits for something else.
awaited_entry *awaited_add_fiber(vm_fiber fiber);
void awaited_remove_fiber(awaited_entry *entry);
// Gives AWAITED_LIMIT entries.
const awaited_entry *awaited_entries(void);
// Anywhere.
uint32_t awaited_fiber_count(void);
// During a collection.
void awaited_mark(void);
