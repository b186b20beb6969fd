// Checks the snapshots, makes samples of them, and hands those to the sessions, oldest first for each thread.
// Needs the GVL, and must not run inside a garbage collection. It calls no Ruby unless marked otherwise.
#pragma once

#include "collect/snapshot_queue.h"
#include "threads/threads.h"

// These two stop after a fraction of a millisecond, however many snapshots wait. The first is for a GVL hook, so it
// does not wait for the lock either.
void drain_in_hook(void);
void drain_in_job(void);
// Drains all of one listener's snapshots, and of the others only as many as a hook would.
void drain_listener(snapshot_listener *listener);
// Drains about all that there are now, of one thread or (NULL) of all, and lets other threads run in between. So it can
// switch threads and raise. It comes before the next two, where it can, to keep them short.
void drain_gently(tracked_thread *only);
// A caller that holds platform/gc_lock.h knows that no more have been added since.
void drain_thread(tracked_thread *thread);
void drain_all(void);
