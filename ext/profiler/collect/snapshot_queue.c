#include "collect/snapshot_queue.h"

#include <string.h>

#include "base/block.h"
#include "platform/vm_frames.h"
#include "platform/vm_raising.h"

enum {
  FRAME_LIMIT = 2 * SNAPSHOT_DEPTH_LIMIT,
  ID_LIMIT = 1 << 19,
  SNAPSHOT_LIMIT = 1 << 16, // with a timeline, half of these last for two minutes at 9 ms
  FRAME_BUCKET_BITS = 11,
  SNAPSHOT_BUCKET_BITS = 9,
};

// A frame's index in `frames`. Index 0 is not used, so that it can end a list.
typedef uint16_t frame_id;

// Labels are stored as one more frame at the root, whose `method` is the context. So they too are marked only once.
typedef struct {
  VALUE code;
  uintptr_t pc;
  VALUE method;
  uint32_t flags;
  frame_id next; // in its bucket
} stored_frame;

// This is large, but a page takes memory only once it is used.
typedef struct {
  struct {
    frame_id frames[1 << FRAME_BUCKET_BITS];
    uint32_t snapshots[1 << SNAPSHOT_BUCKET_BITS]; // an index plus one
  } buckets;
  raw_frame scratch[SNAPSHOT_DEPTH_LIMIT];
  frame resolved[1 + SNAPSHOT_DEPTH_LIMIT]; // the first is for a marker
  stored_frame frames[FRAME_LIMIT];
  frame_id ids[ID_LIMIT]; // the stacks, end to end
  snapshot snapshots[SNAPSHOT_LIMIT];
} storage;

static storage *held;
static _Atomic uint32_t count, oldest, id_count, frame_count = 1;
static const snapshot *latest; // the next snapshot usually shares most of its stack
static _Atomic size_t most_bytes;

bool snapshot_queue_reserve(void) {
  if (!held) held = block_new(sizeof *held);
  return held != NULL;
}

bool snapshot_queue_is_half_full(void) {
  return frame_count >= FRAME_LIMIT / 4 || id_count >= ID_LIMIT / 2 || count >= SNAPSHOT_LIMIT / 2;
}

uint32_t snapshot_queue_length(void) { return count - oldest; }
size_t snapshot_queue_bytes(void) { return most_bytes; }
raw_frame *snapshot_queue_scratch(void) { return held->scratch; }

static inline uint64_t mix(uint64_t word) { return word * UINT64_C(0x9E3779B97F4A7C15); }

static inline bool is_same(frame_id id, const raw_frame *raw) {
  const stored_frame *stored = &held->frames[id];
  return stored->pc == raw->pc && stored->method == raw->method && stored->code == raw->code &&
         stored->flags == raw->flags;
}

static inline frame_id intern(raw_frame raw, frame_id likely) {
  raw.flags &= FLAG_UNSETTLED | FLAG_C_FRAME | FLAG_DEFINED_METHOD | RUBY_FIXNUM_FLAG;
  if (raw.flags & FLAG_C_FRAME) raw.code = 0;
  if (likely && is_same(likely, &raw)) return likely;
  frame_id *bucket = &held->buckets.frames[mix(raw.pc ^ raw.method) >> (64U - FRAME_BUCKET_BITS)];
  for (frame_id id = *bucket; id; id = held->frames[id].next) {
    if (is_same(id, &raw)) return id;
  }
  held->frames[frame_count] = (stored_frame){raw.code, raw.pc, raw.method, raw.flags, *bucket};
  return *bucket = (frame_id)frame_count++;
}

static snapshot *find_like(uint32_t first, const snapshot *wanted, const frame_id *ids, uint32_t depth) {
  for (uint32_t at = first; at; at = held->snapshots[at - 1].next) {
    snapshot *each = &held->snapshots[at - 1];
    bool is_alike = each->thread == wanted->thread && each->phase == wanted->phase &&
                    each->may_merge == wanted->may_merge && each->depth == depth;
    if (is_alike && memcmp(&held->ids[each->first_id], ids, (depth + 1) * sizeof *ids) == 0) return each;
  }
  return NULL;
}

snapshot *snapshot_queue_add(const snapshot *wanted, VALUE context, int depth) {
  if (count == SNAPSHOT_LIMIT || frame_count + depth >= FRAME_LIMIT || id_count + depth >= ID_LIMIT) return NULL;
  frame_id *ids = &held->ids[id_count];
  const frame_id *likely = latest ? &held->ids[latest->first_id] : NULL;
  int likely_depth = latest ? (int)latest->depth : 0;
  ids[0] = intern((raw_frame){.method = context}, 0);
  uint64_t hash = (uintptr_t)wanted->thread + ids[0];
  for (int level = 1; level <= depth; level++) {
    ids[level] = intern(held->scratch[level - 1], level <= likely_depth ? likely[level] : 0);
    hash = (hash * 31) + ids[level];
  }

  uint32_t *bucket = &held->buckets.snapshots[mix(hash) >> (64U - SNAPSHOT_BUCKET_BITS)];
  snapshot *like = find_like(*bucket, wanted, ids, depth);
  snapshot *taken = like && wanted->may_merge ? like : &held->snapshots[count++];
  if (taken != like) {
    *taken = (snapshot){.thread = wanted->thread,
                        .kind = wanted->kind,
                        .phase = wanted->phase,
                        .may_merge = wanted->may_merge,
                        .is_cut = wanted->is_cut,
                        .listener = wanted->listener,
                        .payload = wanted->payload,
                        .first_id = like ? like->first_id : id_count,
                        .depth = depth,
                        .next = *bucket};
    taken->thread->state.queued.count++;
  }
  if (!like) {
    id_count += depth + 1;
    *bucket = count;
  }
  if (depth > 0) latest = taken;
  return taken;
}

snapshot *snapshot_queue_after(const snapshot *previous) {
  for (uint32_t at = previous ? (uint32_t)(previous - held->snapshots) + 1 : oldest; at < count; at++) {
    if (held->snapshots[at].thread) return &held->snapshots[at];
  }
  return NULL;
}

VALUE snapshot_queue_context_of(const snapshot *taken) { return held->frames[held->ids[taken->first_id]].method; }

stack snapshot_queue_stack_of(const snapshot *taken, bool *is_whole) {
  const frame_id *ids = &held->ids[taken->first_id + 1];
  for (uint32_t level = 0; level < taken->depth; level++) {
    const stored_frame *each = &held->frames[ids[level]];
    held->scratch[level] =
        (raw_frame){.code = each->code, .pc = each->pc, .method = each->method, .flags = each->flags};
  }
  frame *frames = held->resolved + 1;
  int depth = vm_frames_resolve(held->scratch, (int)taken->depth, is_whole, frames);
  const raw_frame *top = depth > 0 && *is_whole && !taken->listener ? &held->scratch[taken->depth - 1] : NULL;
  if (!taken->is_cut && !(top && vm_is_raising(top))) return (stack){frames, depth};
  held->resolved[0] = marker_frame(taken->is_cut ? MARKER_BETWEEN_SAMPLES : MARKER_RAISING);
  return (stack){held->resolved, depth + 1};
}

void snapshot_queue_clear(void) {
  size_t bytes = (frame_count * sizeof(stored_frame)) + (id_count * sizeof(frame_id)) + (count * sizeof(snapshot));
  if (bytes > most_bytes) most_bytes = bytes;
  if (frame_count > 1) memset(&held->buckets, 0, sizeof held->buckets);
  count = oldest = id_count = 0;
  frame_count = 1;
  latest = NULL;
}

void snapshot_queue_trim(void) {
  const snapshot *first = snapshot_queue_after(NULL);
  if (first) {
    oldest = (uint32_t)(first - held->snapshots);
  } else {
    snapshot_queue_clear();
  }
}

void snapshot_queue_mark(void) {
  for (uint32_t id = 1, end = frame_count; id < end; id++) {
    vm_frames_mark_word(held->frames[id].code);
    vm_frames_mark_word(held->frames[id].method);
  }
}
