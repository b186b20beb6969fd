// Holds snapshots, oldest first, until a thread with the GVL drains them.
//
// The storage has a fixed size, so a signal handler can add to it. Each distinct frame is stored once, which bounds
// what a collection has to mark. Equal snapshots are merged, so a loop can run for any length of time without filling
// the queue. Everything here needs platform/gc_lock.h, unless marked otherwise.
#pragma once

#include "platform/objects.h"
#include "platform/vm_stack.h"
#include "session/sample.h"

// This limit bounds the time spent in the signal handler.
enum { SNAPSHOT_DEPTH_LIMIT = 4096 };

// A listener receives a sample that has only its thread, stack, labels and time stamp. It runs with the GVL, perhaps in
// the RESUMED hook, so it must not call Ruby or allocate an object.
typedef void snapshot_listener(const sample *seen, int64_t payload);

// A cutter gets a stack as it is copied, with platform/gc_lock.h held, and returns how many frames to keep from the
// root. The sample has MARKER_BETWEEN_SAMPLES in place of the others.
typedef int snapshot_cutter(const tracked_thread *thread, const raw_frame *frames, int depth);

typedef struct {
  tracked_thread *thread; // NULL once it has been drained
  int64_t at_ns;          // its latest tick, on the wall clock
  sample_kind kind;
  gc_phase phase;
  bool may_merge;
  bool is_cut;
  tick_weights weights;
  capture_list captures;       // the C stacks at its ticks
  snapshot_listener *listener; // takes the sample in place of the sessions, if it is not NULL
  int64_t payload;
  uint32_t copies; // how many stack copies were merged into it, and what they cost
  int64_t copying_ns;

  uint32_t first_id; // these three are private to the queue
  uint32_t depth;
  uint32_t next;
} snapshot;

// Needs only the GVL. Returns false when out of memory.
bool snapshot_queue_reserve(void);
// These three may run anywhere.
bool snapshot_queue_is_half_full(void);
uint32_t snapshot_queue_length(void);
size_t snapshot_queue_bytes(void);

// Returns the buffer into which the caller copies a stack before adding it.
raw_frame *snapshot_queue_scratch(void);
// Adds `wanted` with the stack in that buffer, or returns an equal snapshot if they may be merged. Returns NULL if
// there is no room.
snapshot *snapshot_queue_add(const snapshot *wanted, VALUE context, int depth);

// Returns the oldest undrained snapshot after `previous`, which may be NULL.
snapshot *snapshot_queue_after(const snapshot *previous);
VALUE snapshot_queue_context_of(const snapshot *taken);
// Needs the GVL too. The stack is valid until the next call. `*is_whole` is as for `vm_frames_resolve`.
stack snapshot_queue_stack_of(const snapshot *taken, bool *is_whole);
// Skips past drained snapshots. Their space is reused only once all have been drained.
void snapshot_queue_trim(void);
// Runs in the child, inside fork.
void snapshot_queue_clear(void);
void snapshot_queue_mark(void);
