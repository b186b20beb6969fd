#include "platform/vm_stack.h"

#include <stdatomic.h>

#include "platform/peek.h"

// An environment is the part of a frame that blocks share. It moves off the stack, to malloc's memory, for a Proc.
enum { ENVIRONMENT_METHOD = -2, ENVIRONMENT_OUTER = -1, ENVIRONMENT_FLAGS = 0, POINTER_TAG_BITS = 3 };
// Ends the search for a method if stale pointers form a loop.
enum { NESTING_LIMIT = 256 };
// The frames that a running thread is likely to change within microseconds. They are read first.
enum { BUSY_FRAMES = 16, BUSY_BYTES = 512, CACHE_LINE_BYTES = 64 };

vm_layout vm_stack_layout;
static _Atomic bool jit_seen;

bool vm_stack_has_seen_jit(void) { return jit_seen; }
void vm_stack_assume_jit(void) { jit_seen = true; }

// The thread may write the word at the same moment. That race is by design: the words are checked later.
__attribute__((no_sanitize("thread"))) static inline uintptr_t load(const uintptr_t *address) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

vm_fiber vm_fiber_of(vm_thread thread) { return (vm_fiber)load(&thread[vm_stack_layout.fiber_word]); }
bool vm_thread_has_stack(vm_thread thread) { return load(&vm_fiber_of(thread)[FIBER_STACK]) != 0; }
vm_thread vm_gvl_holder(void) { return (vm_thread)load(vm_stack_layout.gvl_holder); }

vm_fiber vm_fiber_resumer(vm_fiber fiber) {
  int word = atomic_load_explicit(&vm_stack_layout.resumer_word, memory_order_acquire);
  const uintptr_t *resumer = word && fiber ? (const uintptr_t *)load(&fiber[word]) : NULL;
  return resumer ? resumer + vm_stack_layout.context_word : NULL;
}

// A VM stack: values grow up from `start`, and control frames down from `end`.
typedef struct {
  const uintptr_t *start;
  const uintptr_t *end;
  peeker *guard;   // for reads outside the stack, or NULL if they can be trusted
  bool stays_here; // whether those reads are put off for now
} reader;

static inline bool is_on_stack(const reader *self, const uintptr_t *environment) {
  return environment >= self->start - ENVIRONMENT_METHOD && environment < self->end &&
         (uintptr_t)environment % sizeof *environment == 0;
}

static inline uintptr_t read_word(const reader *self, const uintptr_t *environment, int index) {
  if (!self->guard || is_on_stack(self, environment)) return load(environment + index);
  uintptr_t word = 0;
  return peek(self->guard, (uintptr_t)environment + (index * sizeof word), &word) ? word : 0;
}

// A block has no method entry of its own, so this goes outwards from `outer` to the environment that has one.
static inline void find_method(const reader *self, raw_frame *frame) {
  for (int steps = 0; frame->outer && steps < NESTING_LIMIT; steps++) {
    const uintptr_t *environment = (const uintptr_t *)frame->outer;
    if (self->stays_here && !is_on_stack(self, environment)) return;
    uintptr_t flags = read_word(self, environment, ENVIRONMENT_FLAGS);
    if (!RB_FIXNUM_P(flags)) break; // it is on its way off the stack
    if (frame->outer == frame->environment) frame->flags = flags;
    if (flags & (FLAG_LOCAL | FLAG_DEFINED_METHOD)) {
      frame->method = read_word(self, environment, ENVIRONMENT_METHOD);
      break;
    }
    frame->outer = read_word(self, environment, ENVIRONMENT_OUTER) & ~(uintptr_t)POINTER_TAG_BITS;
  }
  frame->outer = 0;
}

// Level 0 is above the placeholder that every stack begins with.
static inline const uintptr_t *control_frame(const reader *self, int level) {
  return self->end - ((ptrdiff_t)(level + 2) * vm_stack_layout.frame_words);
}

// 0 while a thread starts or ends, when the fiber's words do not agree.
static ptrdiff_t depth_of(const reader *self, vm_fiber fiber) {
  const uintptr_t *top = (const uintptr_t *)load(&fiber[FIBER_TOP_FRAME]);
  if (top < self->start || top >= self->end || (self->end - top) % vm_stack_layout.frame_words != 0) return 0;
  return ((self->end - top) / vm_stack_layout.frame_words) - 1;
}

// Reading a cache line of a running thread delays its next write to it, and so makes brief states last longer. To keep
// that from showing in the profile, the control frames are read in one burst, leaf first, before any pointer is
// followed.
static void copy_levels(const reader *self, raw_frame *frames, int from, int until) {
  uintptr_t jit_returns = 0;
  for (int level = until - 1; level >= from; level--) {
    const uintptr_t *control = control_frame(self, level);
    uintptr_t environment = load(&control[CONTROL_ENVIRONMENT]);
    frames[level] = (raw_frame){.code = load(&control[CONTROL_CODE]),
                                .pc = load(&control[CONTROL_PC]),
                                .environment = environment,
                                .outer = environment};
    __builtin_prefetch((const void *)environment);
    // A control frame ends with the address that YJIT's code returns to.
    jit_returns |= load(&control[vm_stack_layout.frame_words - 1]);
  }
  for (int level = until - 1; level >= from; level--) find_method(self, &frames[level]);
  if (jit_returns && !jit_seen) jit_seen = true;
}

// Where the last copy of a running thread ended; ticker only. In a hot loop the next one ends there too, and fetching
// all of those lines at once makes the burst shorter still.
static raw_frame last_leaf;
static uintptr_t last_leaf_at;

// Inlined by force, because GCC drops a call to a function that only prefetches.
__attribute__((always_inline)) static inline void prefetch_last_leaf(vm_fiber fiber) {
  __builtin_prefetch(fiber);
  for (uintptr_t offset = 0; offset < BUSY_BYTES; offset += CACHE_LINE_BYTES) {
    __builtin_prefetch((const void *)(last_leaf_at + offset - (BUSY_BYTES / 4)));
    __builtin_prefetch((const void *)(last_leaf.environment - offset + (BUSY_BYTES / 4)));
  }
}

// Copies the busy frames and then their callers. False if the outermost busy frame has returned meanwhile, since the
// callers may then be another's.
static bool copy_running(const reader *self, raw_frame *frames, int depth) {
  int base = depth > BUSY_FRAMES ? depth - BUSY_FRAMES : 0;
  copy_levels(self, frames, base, depth);
  last_leaf = frames[depth - 1];
  last_leaf_at = (uintptr_t)control_frame(self, depth - 1);
  copy_levels(self, frames, 0, base);
  const uintptr_t *control = control_frame(self, base);
  return load(&control[CONTROL_CODE]) == frames[base].code &&
         load(&control[CONTROL_ENVIRONMENT]) == frames[base].environment;
}

static int copy_fiber(vm_fiber fiber, stack_state state, raw_frame *frames, int limit) {
  if (state == STACK_RUNNING) prefetch_last_leaf(fiber);
  peeker guard = {0};
  reader self = {.start = fiber ? (const uintptr_t *)load(&fiber[FIBER_STACK]) : NULL,
                 .guard = state == STACK_AT_SAFEPOINT ? NULL : &guard,
                 .stays_here = state == STACK_RUNNING};
  if (!self.start) return 0;
  self.end = self.start + load(&fiber[FIBER_STACK_WORDS]);
  ptrdiff_t depth = depth_of(&self, fiber);
  if (depth > limit) return -1;
  if (state != STACK_RUNNING) copy_levels(&self, frames, 0, (int)depth);
  if (state == STACK_RUNNING && depth > 0 && !copy_running(&self, frames, (int)depth)) return 0;

  // Guarded reads are slow, and an environment outside the stack outlives its frame, so those come last.
  self.stays_here = false;
  int kept = 0;
  for (int level = 0; level < depth; level++) {
    find_method(&self, &frames[level]);
    if ((frames[level].flags & KIND_MASK) != KIND_PLACEHOLDER) frames[kept++] = frames[level];
  }
  return kept;
}

int vm_stack_copy(vm_fiber fiber, stack_state state, raw_frame *frames, int limit) {
  vm_fiber resumers[RESUMER_LIMIT];
  int count = 0;
  for (vm_fiber each = vm_fiber_resumer(fiber); each && count < RESUMER_LIMIT; each = vm_fiber_resumer(each)) {
    resumers[count++] = each;
  }
  int depth = 0;
  for (int at = count - 1; at >= 0; at--) {
    int added =
        copy_fiber(resumers[at], state == STACK_RUNNING ? STACK_INTERRUPTED : state, frames + depth, limit - depth);
    if (added < 0) return added;
    depth += added;
  }
  int added = copy_fiber(fiber, state, frames + depth, limit - depth);
  if (added < 0) return added;
  bool has_yielded = count > 0 && vm_fiber_resumer(fiber) != resumers[0];
  return state == STACK_RUNNING && (added == 0 || has_yielded) ? 0 : depth + added;
}
