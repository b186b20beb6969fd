#include "collect/common_frames.h"

#include "collect/snapshot_queue.h"

// Few threads cause page faults at the same time. Two that share a history only get fewer frames.
enum { HISTORY_LIMIT = 16 };

// Keys are only compared, so their objects may be freed. A page takes memory only once it is used.
typedef struct {
  int depth, latest_depth;
  int64_t latest_weight;
  struct {
    uint64_t key, latest_key; // in the last confirmed snapshot, and in the latest one
    int64_t weight;           // of the confirmed snapshots in a row that had this frame
  } levels[SNAPSHOT_DEPTH_LIMIT];
} history;

static history histories[HISTORY_LIMIT];

static history *history_of(const tracked_thread *thread) { return &histories[thread_slot(thread) % HISTORY_LIMIT]; }

// A Ruby frame's `method` is no use as a key, because it differs in each call that has matched a Regexp.
static uint64_t key_of(const raw_frame *raw) { return raw->flags & FLAG_C_FRAME ? raw->method : raw->pc; }

static int shared_depth(const history *self) {
  int depth = 0;
  while (depth < self->depth && depth < self->latest_depth && self->levels[depth].key == self->levels[depth].latest_key)
    depth++;
  return depth;
}

int common_frames_count(const tracked_thread *thread, const raw_frame *frames, int depth, int64_t weight) {
  history *self = history_of(thread);
  self->latest_weight = weight;
  self->latest_depth = depth;
  for (int at = 0; at < depth; at++) self->levels[at].latest_key = key_of(&frames[at]);
  int count = shared_depth(self);
  while (count > 0 && self->levels[count - 1].weight + weight < COMMON_FRAMES_WEIGHT) count--;
  return count;
}

void common_frames_confirm(const tracked_thread *thread) {
  history *self = history_of(thread);
  int shared = shared_depth(self);
  for (int at = 0; at < self->latest_depth; at++) {
    self->levels[at].key = self->levels[at].latest_key;
    self->levels[at].weight = self->latest_weight + (at < shared ? self->levels[at].weight : 0);
  }
  self->depth = self->latest_depth;
}
