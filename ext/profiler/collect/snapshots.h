// Takes snapshots. A snapshot is a copy of a thread's VM stack with its labels, made at any instruction and from any
// thread. It stays in collect/snapshot_queue.h until collect/drain.h checks it and turns it into a sample.
//
// Snapshots are drained in batches, which is several times cheaper than one by one. Under a JIT the job is not
// requested until the queue needs room, because any interrupt sends the compiled frames on the stack back to the
// interpreter until they return. Everything here may run anywhere, including in a signal handler, unless marked
// otherwise.
#pragma once

#include "collect/snapshot_queue.h"

typedef enum {
  SNAPSHOT_TAKEN,
  SNAPSHOT_BUSY, // platform/gc_lock.h is held, perhaps by the caller's own thread, or a collection may move objects
  SNAPSHOT_IMPOSSIBLE, // there is no room, the stack could not be copied, or a session has `exact: false`
} snapshot_outcome;

// Takes a snapshot for a tick. `wanted` has the thread, the weights and the phase. `signal` is the ucontext_t in a
// signal handler on that thread, and NULL on the ticker. `holds_gvl` says whether that thread holds the GVL.
snapshot_outcome snapshots_take(snapshot wanted, const void *signal, bool holds_gvl);
// Does the same for a caller that holds platform/gc_lock.h. If `copies` is false, the snapshot has no stack.
snapshot_outcome snapshots_add(snapshot wanted, bool copies);

// Takes a snapshot for a source that does not sample time. The listener gets the sample later, but before the thread or
// the window ends. `state` is STACK_INTERRUPTED on the thread itself, and STACK_RUNNING on the ticker. `cutter` may
// be NULL.
snapshot_outcome snapshots_take_for(tracked_thread *thread, stack_state state, snapshot_listener *listener,
                                    int64_t payload, snapshot_cutter *cutter);

// Returns whether the batch is large or old enough to be worth a drain.
bool snapshots_are_due(void);
// Returns whether to request the job after a snapshot of `thread`, which may be NULL.
bool snapshots_need_job(const tracked_thread *thread);
// Call it after a drain, with platform/gc_lock.h held.
void snapshots_trim(void);
// Returns the time of the last snapshot that SIGPROF took.
int64_t snapshots_last_signal_ns(void);
