#include "platform/vm_stack.h"

#include "platform/peek.h"

// Ends the search for a method if stale pointers form a loop.
enum { NESTING_LIMIT = 256 };
// The busy frames are the top ones, which a running thread may change within microseconds. They are read first.
enum { BUSY_FRAMES = 16, BUSY_BYTES = 512, CACHE_LINE_BYTES = 64 };
// Ruby can publish the top frame before it has filled it in. On processors other than x86, another core can also see
// the writes to the last few frames out of order.
#ifdef __x86_64__
enum { UNWRITTEN_FRAMES = 1 };
#else
enum { UNWRITTEN_FRAMES = 8 };
#endif
enum { LIVE_ENVIRONMENT_BITS = 9 };

#define RELAXED_LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define RELAXED_STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

vm_layout_findings vm_layout;
static _Atomic bool jit_seen;

bool vm_stack_has_seen_jit(void) { return jit_seen; }
void vm_stack_assume_jit(void) { jit_seen = true; }

// The sampled thread may write the word at the same moment. That race is intended, and the words are checked later.
__attribute__((no_sanitize("thread"))) static inline uintptr_t load(const uintptr_t *address) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

vm_fiber vm_fiber_of(vm_thread thread) { return (vm_fiber)load(&thread[vm_layout.fiber_word]); }
bool vm_thread_has_stack(vm_thread thread) { return load(&vm_fiber_of(thread)[FIBER_STACK]) != 0; }
vm_thread vm_gvl_holder(void) {
  return (vm_thread)load((uintptr_t *)vm_layout.main_ractor + vm_layout.gvl_holder_word);
}

vm_fiber vm_fiber_resumer(vm_fiber fiber) {
  const uintptr_t *resumer = fiber && vm_layout.has_fibers ? (uintptr_t *)load(&fiber[vm_layout.resumer_word]) : NULL;
  return resumer ? resumer + vm_layout.context_word : NULL;
}

// Caches the off-stack environments that have been seen in use since the last collection. They cannot have been freed,
// so they can be read without a system call.
static _Atomic uintptr_t live_environments[1 << LIVE_ENVIRONMENT_BITS];

static inline _Atomic uintptr_t *live_slot(uintptr_t environment) {
  return &live_environments[(environment * UINT64_C(0x9E3779B97F4A7C15)) >> (64U - LIVE_ENVIRONMENT_BITS)];
}

void vm_stack_forget(void) {
  for (int at = 0; at < 1 << LIVE_ENVIRONMENT_BITS; at++) RELAXED_STORE(live_environments[at], 0);
}

// A VM stack: values grow up from `start`, and control frames down from `end`.
typedef struct {
  const uintptr_t *start;
  const uintptr_t *end;
  stack_state state;
} reader;

static inline bool is_on_stack(const reader *self, uintptr_t environment) {
  return environment >= (uintptr_t)(self->start - ENVIRONMENT_METHOD) && environment < (uintptr_t)self->end &&
         environment % sizeof environment == 0;
}

// A block has no method entry of its own, so we search its enclosing environments for one. This takes one step of that
// search. `words` is the environment at `frame->outer`, which then moves to the next one, or to 0 at the end.
static inline void step_outwards(raw_frame *frame, const uintptr_t *words) {
  uintptr_t flags = load(&words[ENVIRONMENT_FLAGS]);
  bool is_own = frame->outer == frame->environment;
  frame->outer = 0;
  // Invalid flags mean that the environment is being moved off the stack, or that its frame has returned.
  if (!RB_FIXNUM_P(flags) || flags < KIND_METHOD || flags >= FLAG_UNSETTLED) return;
  if (is_own) frame->flags = flags;
  if (flags & (FLAG_LOCAL | FLAG_DEFINED_METHOD)) {
    frame->method = load(&words[ENVIRONMENT_METHOD]);
  } else {
    frame->outer = load(&words[ENVIRONMENT_OUTER]) & ~(uintptr_t)POINTER_TAG_BITS;
  }
}

// Continues that search once it has left the stack. A settled (fully written) frame's environment is in use, and so are
// those that enclose it, so they can be read directly. But on a running thread, a pointer that was read from the
// stack's values may have been overwritten with anything.
static void search_off_stack(const reader *self, raw_frame *frame, bool is_settled) {
  bool is_live = is_settled && (self->state != STACK_RUNNING || frame->outer == frame->environment);
  for (int steps = 0; frame->outer && steps < NESTING_LIMIT; steps++) {
    uintptr_t environment = frame->outer;
    const uintptr_t *words = (const uintptr_t *)environment;
    uintptr_t copy[1 - ENVIRONMENT_METHOD] = {0};
    if (is_on_stack(self, environment)) {
      is_live &= self->state != STACK_RUNNING;
    } else if (is_live || RELAXED_LOAD(*live_slot(environment)) == environment) {
      is_live = true;
    } else {
      words = &copy[-ENVIRONMENT_METHOD];
      if (!peek(environment + (ENVIRONMENT_METHOD * sizeof *copy), copy, sizeof copy)) return;
      is_live = is_settled && (words[ENVIRONMENT_FLAGS] >> 32U) == 0 && words[ENVIRONMENT_FLAGS] >= KIND_METHOD &&
                (words[ENVIRONMENT_FLAGS] & FLAG_ESCAPED);
    }
    if (is_live && self->state != STACK_IN_SANDBOX && !is_on_stack(self, environment))
      RELAXED_STORE(*live_slot(environment), environment);
    step_outwards(frame, words);
  }
}

// Level 0 is the first frame after the dummy frame that every stack begins with.
static inline const uintptr_t *control_frame(const reader *self, int level) {
  return self->end - ((ptrdiff_t)(level + 2) * vm_layout.frame_words);
}

// Returns 0 while a thread starts or ends, because the fiber's fields are then inconsistent.
static ptrdiff_t depth_of(const reader *self, vm_fiber fiber) {
  const uintptr_t *top = (const uintptr_t *)load(&fiber[FIBER_TOP_FRAME]);
  if (top < self->start || top >= self->end || (self->end - top) % vm_layout.frame_words != 0) return 0;
  return load(&fiber[FIBER_STACK]) == (uintptr_t)self->start ? ((self->end - top) / vm_layout.frame_words) - 1 : 0;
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
    jit_returns |= load(&control[vm_layout.frame_words - 1]);
  }
  for (raw_frame *frame = &frames[until - 1]; frame >= &frames[from]; frame--) {
    for (int steps = 0; is_on_stack(self, frame->outer) && steps < NESTING_LIMIT; steps++) {
      step_outwards(frame, (const uintptr_t *)frame->outer);
    }
  }
  if (jit_returns && !jit_seen) jit_seen = true;
}

// The leaf of the last copy of a running thread. In a hot loop the next copy has the same leaf, so prefetching those
// cache lines together shortens the burst.
static _Atomic uintptr_t last_control, last_environment;

// Inlining is forced, because GCC drops a call to a function that only prefetches.
__attribute__((always_inline)) static inline void prefetch_last_leaf(vm_fiber fiber) {
  __builtin_prefetch(fiber);
  for (uintptr_t offset = 0; offset < BUSY_BYTES; offset += CACHE_LINE_BYTES) {
    __builtin_prefetch((const void *)(RELAXED_LOAD(last_control) + offset - (BUSY_BYTES / 4)));
    __builtin_prefetch((const void *)(RELAXED_LOAD(last_environment) - offset + (BUSY_BYTES / 4)));
  }
}

// Copies the busy frames and then their callers, and returns the number of frames that are still in place afterwards.
// Returns -1 if the outermost busy frame was replaced meanwhile, because the callers may then belong to another call.
static int copy_running(const reader *self, vm_fiber fiber, raw_frame *frames, int depth) {
  int base = depth > BUSY_FRAMES ? depth - BUSY_FRAMES : 0;
  copy_levels(self, frames, base, depth);
  RELAXED_STORE(last_control, (uintptr_t)control_frame(self, depth - 1));
  RELAXED_STORE(last_environment, frames[depth - 1].environment);
  if (base > 0) copy_levels(self, frames, 0, base);

  int level = base;
  for (; level < depth; level++) {
    const uintptr_t *control = control_frame(self, level);
    if (load(&control[CONTROL_CODE]) != frames[level].code) break;
    if (load(&control[CONTROL_ENVIRONMENT]) != frames[level].environment) break;
  }
  ptrdiff_t depth_now = depth_of(self, fiber);
  if (level == base) return -1;
  return depth_now < level ? (int)depth_now : level;
}

static int copy_fiber(vm_fiber fiber, stack_state state, raw_frame *frames, int limit) {
  if (state == STACK_RUNNING) prefetch_last_leaf(fiber);
  reader self = {.start = fiber ? (const uintptr_t *)load(&fiber[FIBER_STACK]) : NULL, .state = state};
  if (!self.start) return 0;
  self.end = self.start + load(&fiber[FIBER_STACK_WORDS]);
  ptrdiff_t depth = depth_of(&self, fiber);
  if (depth == 0 || depth > limit) return depth == 0 ? 0 : -1;

  int settled = (int)depth;
  if (state == STACK_RUNNING) {
    settled = copy_running(&self, fiber, frames, (int)depth);
    if (settled < 0) return 0;
    settled -= UNWRITTEN_FRAMES;
  } else {
    copy_levels(&self, frames, 0, (int)depth);
    settled -= state == STACK_INTERRUPTED;
  }

  // An off-stack environment outlives its frame, so it is safe to read those last.
  int kept = 0;
  for (int level = 0; level < depth; level++) {
    raw_frame *frame = &frames[level];
    if (frame->outer) search_off_stack(&self, frame, level < settled);
    if (frame->flags && level >= settled) frame->flags |= FLAG_UNSETTLED;
    if ((frame->flags & KIND_MASK) == KIND_PLACEHOLDER) continue;
    if (kept++ != level) frames[kept - 1] = *frame;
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
  for (int at = count; at >= 0; at--) {
    int added = copy_fiber(at > 0 ? resumers[at - 1] : fiber, state, frames + depth, limit - depth);
    if (added < 0 || (added == 0 && state == STACK_RUNNING)) return added;
    depth += added;
  }
  bool has_yielded = count > 0 && vm_fiber_resumer(fiber) != resumers[0];
  return state == STACK_RUNNING && has_yielded ? 0 : depth;
}
