// The source of `delay`: while N threads or fibers wait for something, each second of its holder's time is N seconds
// of delay, on the holder's stack and labels.
//
// The ticker counts the waiters. For the GVL it takes a snapshot of the holder at once. The holder of a lock or of a
// connection can only be found with the GVL, so that is left to the job or to the next thread that resumes. No Ruby
// code has run in between, so the holder is still where it was at the tick.
#pragma once

#include "threads/threads.h"

// On the ticker, at the end of a tick. `is_busy` says that the ticker will not park. Gives the same.
bool delays_on_wall_tick(int64_t from_ns, int64_t until_ns, bool is_busy);

// With the GVL, for a dump of all threads. Visits each thread that waits for the GVL with NULL, and each one that waits
// for a lock or a pool with each of the holders. `visit` must not call Ruby or allocate an object.
typedef void delays_visitor(const tracked_thread *waiter, const tracked_thread *holding, void *data);
void delays_each_wait(delays_visitor *visit, void *data);
