// Takes snapshots. A snapshot is a copy of a thread's VM stack with its labels, made at any instruction and from any
// thread. It waits in collect/snapshot_queue.h until collect/drain.h checks it and makes a sample of it.
//
// Snapshots are drained in batches, which is several times cheaper than one by one. Under a JIT the job is not even
// requested until they need room, because any interrupt throws the compiled frames on the stack into the interpreter
// for the rest of their run. Everything here may run anywhere, a signal handler included, unless marked otherwise.
#pragma once

#include "collect/snapshot_queue.h"

typedef enum {
  SNAPSHOT_TAKEN,
  SNAPSHOT_BUSY, // platform/gc_lock.h is held, perhaps by the caller's own thread, or a collection may move objects
  SNAPSHOT_IMPOSSIBLE, // there is no room, no stack that holds still, or a session has `exact: false`
} snapshot_outcome;

// For a tick. `wanted` has the thread, the weights and the phase. `signal` is the ucontext_t in a signal handler on
// that thread, and NULL on the ticker. `holds_gvl` is about that thread.
snapshot_outcome snapshots_take(snapshot wanted, const void *signal, bool holds_gvl);
// The same for a caller that holds platform/gc_lock.h. Without `copies`, the snapshot has no stack.
snapshot_outcome snapshots_add(snapshot wanted, bool copies);

// For another source than time. The listener gets the sample later, and before the thread or the window ends. `state`
// is STACK_INTERRUPTED on the thread itself, and STACK_RUNNING on the ticker.
snapshot_outcome snapshots_take_for(tracked_thread *thread, stack_state state, snapshot_listener *listener,
                                    int64_t payload);

// Whether there are enough for a drain to pay.
bool snapshots_are_due(void);
// Whether to request the job after a snapshot of `thread`, which may be NULL.
bool snapshots_need_job(const tracked_thread *thread);
// With platform/gc_lock.h, after a drain.
void snapshots_trim(void);
// When SIGPROF last gave a snapshot.
int64_t snapshots_last_signal_ns(void);
