// Holds snapshots, oldest first, until a thread with the GVL makes samples of them.
//
// The storage is fixed, so a signal handler can add to it. Each different frame is kept once, which bounds what a
// collection has to mark. Equal snapshots are counted in place, so a loop can run for any length of time without
// filling it. Everything here needs platform/gc_lock.h, unless marked otherwise.
#pragma once

#include "platform/objects.h"
#include "platform/vm_stack.h"
#include "session/sample.h"

// Bounds the time in the signal handler.
enum { SNAPSHOT_DEPTH_LIMIT = 4096 };

// Gets a sample that has only its thread, stack, labels and time stamp. It runs with the GVL, perhaps in the RESUMED
// hook, so it must not call Ruby or allocate an object.
typedef void snapshot_listener(const sample *seen, int64_t payload);

typedef struct {
  tracked_thread *thread; // NULL once it has been drained
  int64_t at_ns;          // its latest tick, on the wall clock
  sample_kind kind;
  gc_phase phase;
  bool may_merge;
  tick_weights weights;
  capture_list captures;       // the C stacks at its ticks
  snapshot_listener *listener; // takes the sample in place of the sessions, if it is not NULL
  int64_t payload;
  uint32_t copies; // how many it stands for, and what they cost
  int64_t copying_ns;

  uint32_t first_id; // these three are the queue's own
  uint32_t depth;
  uint32_t next;
} snapshot;

// With the GVL alone. False when out of memory.
bool snapshot_queue_reserve(void);
// Anywhere.
bool snapshot_queue_is_half_full(void);
uint32_t snapshot_queue_length(void);
size_t snapshot_queue_bytes(void);

// Where the caller puts a stack that is to be added.
raw_frame *snapshot_queue_scratch(void);
// Adds `wanted` with that stack, or finds its equal if it may be merged. NULL if there is no room.
snapshot *snapshot_queue_add(const snapshot *wanted, VALUE context, int depth);

// The oldest that is left after `previous`, which may be NULL.
snapshot *snapshot_queue_after(const snapshot *previous);
VALUE snapshot_queue_context_of(const snapshot *taken);
// With the GVL. The stack lasts until the next call. `*is_whole` is as for `vm_frames_resolve`.
stack snapshot_queue_stack_of(const snapshot *taken, bool *is_whole);
// Makes room, if all have been drained.
void snapshot_queue_trim(void);
// Inside fork.
void snapshot_queue_clear(void);
void snapshot_queue_mark(void);
