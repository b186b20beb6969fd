// Checks the snapshots, turns them into samples, and hands those to the sessions, oldest first for each thread.
// Everything here needs the GVL, and must not run inside a garbage collection. It calls no Ruby unless marked
// otherwise.
#pragma once

#include "collect/snapshot_queue.h"
#include "threads/threads.h"

// These two stop after a fraction of a millisecond, however many snapshots are queued. The first is for a GVL hook, so
// it does not wait for platform/gc_lock.h either.
void drain_in_hook(void);
void drain_in_job(void);
// Drains all of one listener's snapshots, but only as many others as a hook would.
void drain_listener(snapshot_listener *listener);
// Drains roughly all queued snapshots of one thread, or of all threads for NULL. It lets other threads run between
// batches, so it can switch threads and raise. Where possible, call it before the next two to keep them short.
void drain_gently(tracked_thread *only);
// These two have no time limit. If the caller holds platform/gc_lock.h, no new snapshots can be added afterwards.
void drain_thread(tracked_thread *thread);
void drain_all(void);
