// Finds the threads and fibers that hold a lock, or the connections of a pool.
// Needs the GVL of the main Ractor and the sampler's lock, and calls no Ruby.
#pragma once

#include "collect/awaited.h"
#include "collect/parked_fibers.h"
#include "session/sample.h"

enum { HOLDER_LIMIT = 256 };

typedef struct {
  tracked_thread *thread;
  const parked_fiber *parked; // NULL if the holder is on the thread's stack
} holder;

// At load.
void holders_init(void);
// Fills in at most HOLDER_LIMIT, and gives their number. A holder that is not tracked is left out.
int holders_find(resource held, holder *found);
// Its thread, stack and labels. The stack lasts until the next walk.
sample holders_sample(holder self);
// Whether it is a thread without labels that waits for work. A pool's threads may take turns at that under a lock.
bool holders_is_idle(holder self);
