#include "collect/snapshots.h"

#include <sched.h>

#include "base/block.h"
#include "platform/vm_frames.h"

enum {
  DEPTH_LIMIT = 4096,           // bounds the time in the signal handler
  NODE_LIMIT = 2 * DEPTH_LIMIT, // bounds what each collection has to mark
  SNAPSHOT_LIMIT = 1 << 16,     // with a timeline, half of these last for two minutes at 9 ms
  YIELDS_BEFORE_SLEEP = 64,
  ROOT = 0, // a node without a frame, so 0 can also end a list
};

typedef struct {
  VALUE code;
  uintptr_t pc;
  VALUE method;
  uint32_t flags;
  uint32_t parent;
  uint32_t first_child;
  uint32_t next_sibling;
  uint32_t first_snapshot; // its index plus one
} node;

// Only the pages that get used are ever touched.
typedef struct {
  raw_frame copy[DEPTH_LIMIT];
  frame resolved[DEPTH_LIMIT];
  node nodes[NODE_LIMIT];
  snapshot snapshots[SNAPSHOT_LIMIT];
} storage;

static storage *held;
static _Atomic bool locked;
static _Atomic uint32_t count;
static uint32_t node_count = 1;
static _Atomic bool is_on;
static _Atomic bool keeps_times;
static _Atomic size_t most_bytes;

bool snapshots_reserve(void) {
  if (!held) held = block_new(sizeof *held);
  return held != NULL;
}

void snapshots_configure(bool on, bool timeline) {
  keeps_times = timeline;
  is_on = on;
}

bool snapshots_are_on(void) { return is_on; }
size_t snapshots_bytes(void) { return most_bytes; }

bool snapshots_try_lock(void) { return !atomic_exchange(&locked, true); }
void snapshots_unlock(void) { atomic_store_explicit(&locked, false, memory_order_release); }

// The holder needs microseconds, unless it has lost its core.
void snapshots_lock(void) {
  for (int tries = 0; !snapshots_try_lock(); tries++) {
    if (tries < YIELDS_BEFORE_SLEEP) {
      sched_yield();
    } else {
      nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND_NS}, NULL);
    }
  }
}

bool snapshots_pending(void) { return locked || count > 0; }
uint32_t snapshots_count(void) { return count; }
snapshot *snapshots_at(uint32_t index) { return &held->snapshots[index]; }
bool snapshots_half_full(void) { return node_count >= NODE_LIMIT / 2 || count >= SNAPSHOT_LIMIT / 2; }

void snapshots_clear(void) {
  size_t bytes = (node_count * sizeof(node)) + (count * sizeof(snapshot));
  if (bytes > most_bytes) most_bytes = bytes;
  for (uint32_t index = 0; index < count; index++) captures_release(captures_take(&snapshots_at(index)->captures));
  if (held) held->nodes[ROOT].first_child = 0;
  node_count = 1;
  count = 0;
}

// The captures are given up with the rest of the parent's.
void snapshots_forget_parent(void) {
  count = 0;
  snapshots_clear();
  locked = false;
}

static uint32_t child_of(uint32_t parent, const raw_frame *raw) {
  node *nodes = held->nodes;
  uint32_t flags = raw->flags & (FLAG_C_FRAME | FLAG_DEFINED_METHOD | RUBY_FIXNUM_FLAG);
  VALUE code = flags & FLAG_C_FRAME ? 0 : raw->code;
  for (uint32_t at = nodes[parent].first_child; at; at = nodes[at].next_sibling) {
    const node *each = &nodes[at];
    if (each->pc == raw->pc && each->method == raw->method && each->code == code && each->flags == flags) return at;
  }
  nodes[node_count] = (node){.code = code,
                             .pc = raw->pc,
                             .method = raw->method,
                             .flags = flags,
                             .parent = parent,
                             .next_sibling = nodes[parent].first_child};
  return nodes[parent].first_child = node_count++;
}

static snapshot *snapshot_like(snapshot wanted) {
  uint32_t *first = &held->nodes[wanted.leaf].first_snapshot;
  for (uint32_t at = keeps_times ? 0 : *first; at; at = snapshots_at(at - 1)->next_at_leaf) {
    snapshot *each = snapshots_at(at - 1);
    if (each->thread == wanted.thread && each->vm_thread == wanted.vm_thread && each->fiber == wanted.fiber &&
        each->phase == wanted.phase) {
      return each;
    }
  }
  wanted.next_at_leaf = *first;
  *snapshots_at(count) = wanted;
  *first = ++count;
  return snapshots_at(count - 1);
}

snapshot *snapshots_take(tracked_thread *thread, stack_state state, gc_phase phase, int64_t now_ns) {
  snapshot wanted = {.thread = thread, .vm_thread = thread_vm(thread), .phase = phase, .leaf = ROOT};
  if (!wanted.vm_thread || count == SNAPSHOT_LIMIT) return NULL;
  wanted.fiber = vm_fiber_of(wanted.vm_thread);
  int depth = vm_stack_copy(wanted.fiber, state, held->copy, (int)min_ns(DEPTH_LIMIT, NODE_LIMIT - node_count));
  if (depth <= 0) return NULL;
  for (int level = 0; level < depth; level++) wanted.leaf = child_of(wanted.leaf, &held->copy[level]);
  snapshot *taken = snapshot_like(wanted);
  taken->at_ns = now_ns;
  return taken;
}

stack snapshots_stack_of(const snapshot *taken) {
  int depth = 0;
  for (uint32_t at = taken->leaf; at != ROOT; at = held->nodes[at].parent) depth++;
  int level = depth;
  for (uint32_t at = taken->leaf; at != ROOT; at = held->nodes[at].parent) {
    const node *each = &held->nodes[at];
    held->copy[--level] = (raw_frame){.code = each->code, .pc = each->pc, .method = each->method, .flags = each->flags};
  }
  return (stack){.frames = held->resolved, .depth = vm_frames_resolve(held->copy, depth, false, held->resolved)};
}

// The words have not been checked yet, so they are marked conservatively.
static void mark_words(VALUE code, VALUE method) {
  if (code) rb_gc_mark_maybe(code);
  if (method) rb_gc_mark_maybe(method);
}

void snapshots_mark(void) {
  if (!held) return;
  snapshots_lock();
  vm_frames_forget();
  for (uint32_t at = 1; at < node_count; at++) mark_words(held->nodes[at].code, held->nodes[at].method);
  snapshots_unlock();
}

void snapshots_pin(const tracked_thread *running) {
  snapshots_lock();
  vm_thread thread = thread_vm(running);
  int depth = thread ? vm_stack_copy(vm_fiber_of(thread), STACK_INTERRUPTED, held->copy, DEPTH_LIMIT) : 0;
  for (int level = 0; level < depth; level++) mark_words(held->copy[level].code, held->copy[level].method);
  snapshots_unlock();
}
