// Measures `delay`. While N threads or fibers wait for something, each second of its holder's time is N seconds of
// delay, which is charged to the holder's stack and labels.
//
// The ticker counts the waiters. For the GVL, it takes a snapshot of the holder at once. Finding the holder of a lock
// or a connection needs the GVL, so that is left to the job or to the next thread that resumes. No Ruby code runs in
// between, so the holder is still where it was at the tick.
#pragma once

#include "threads/threads.h"

// Runs on the ticker, at the end of a tick. `is_busy` says that the ticker will not park. Returns whether it must stay
// awake.
bool delays_on_wall_tick(int64_t from_ns, int64_t until_ns, bool is_busy);

// Needs the GVL, and serves a thread dump. It calls `visit` with a NULL holder for each thread that waits for the GVL,
// and with each holder for each thread that waits for a lock or a pool. `visit` must not call Ruby or allocate an
// object.
typedef void delays_visitor(const tracked_thread *waiter, const tracked_thread *holding, void *data);
void delays_each_wait(delays_visitor *visit, void *data);
