#include "collect/common_frames.h"

#include "collect/snapshot_queue.h"

// Few threads cause page faults at the same time. Two that share a history only get fewer frames.
enum { HISTORY_LIMIT = 16 };

// Frames are kept as hashes, since their objects may be freed. A page takes memory only once it is used.
typedef struct {
  int depth, latest_depth;
  int64_t weight;           // of all snapshots so far
  int64_t confirmed_weight; // that sum at the last confirmed snapshot
  struct {
    uint64_t hash, latest_hash; // in the last confirmed snapshot, and in the latest one
    int64_t since_weight;       // the sum at the last confirmed snapshot that did not have this frame
  } levels[SNAPSHOT_DEPTH_LIMIT];
} history;

static history histories[HISTORY_LIMIT];

static history *history_of(const tracked_thread *thread) { return &histories[thread_slot(thread) % HISTORY_LIMIT]; }

static int shared_depth(const history *self) {
  int depth = 0;
  while (depth < self->depth && depth < self->latest_depth &&
         self->levels[depth].hash == self->levels[depth].latest_hash)
    depth++;
  return depth;
}

int common_frames_count(const tracked_thread *thread, const raw_frame *frames, int depth, int64_t weight) {
  history *self = history_of(thread);
  self->weight += weight;
  self->latest_depth = depth;
  for (int at = 0; at < depth; at++) self->levels[at].latest_hash = frames[at].pc ^ frames[at].method;
  int count = 0;
  for (int shared = shared_depth(self); count < depth; count++) {
    int64_t since_weight = count < shared ? self->levels[count].since_weight : self->confirmed_weight;
    if (self->weight - since_weight < COMMON_FRAMES_WEIGHT) break;
  }
  return count;
}

void common_frames_confirm(const tracked_thread *thread) {
  history *self = history_of(thread);
  for (int at = shared_depth(self); at < self->latest_depth; at++) {
    self->levels[at].hash = self->levels[at].latest_hash;
    self->levels[at].since_weight = self->confirmed_weight;
  }
  self->depth = self->latest_depth;
  self->confirmed_weight = self->weight;
}
