// Finds the threads and fibers that hold a lock, or the connections of a pool.
// Everything here needs the main Ractor's GVL and the sampler's lock, and calls no Ruby.
#pragma once

#include "collect/awaited.h"
#include "collect/parked_fibers.h"
#include "session/sample.h"

enum { HOLDER_LIMIT = 256 };

typedef struct {
  tracked_thread *thread;
  const parked_fiber *parked; // NULL if the holder is on the thread's stack
} holder;

// Call it once, at load.
void holders_init(void);
// Fills in at most HOLDER_LIMIT holders, and returns their number. A holder that is not tracked is left out.
int holders_find(resource held, holder *found);
// Returns a sample with the holder's thread, stack and labels. The stack is valid until the next walk.
sample holders_sample(holder self);
// Returns whether the holder is a thread without labels that waits for work. The threads of a thread pool may take
// turns to do that under a lock.
bool holders_is_idle(holder self);
