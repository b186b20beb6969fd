#include "session/weave.h"

#ifdef HAVE_NATIVE_FRAMES

#include "unwind/landmarks.h"

enum { NOWHERE = -1 };

static frame *frames;
static uintptr_t *methods; // for each Ruby frame, its C function or 0
static int capacity;

typedef struct {
  const c_stack *native;
  int depth;                       // of the Ruby stack
  int first;                       // the innermost Ruby frame that is kept
  int owners[C_STACK_DEPTH_LIMIT]; // for each C frame, the Ruby frame that called it, or NOWHERE
} plan;

static bool make_room(int depth) {
  if (depth <= capacity) return true;
  int wanted = 2 * depth;
  frame *block = malloc((size_t)wanted * (sizeof *frames + sizeof *methods));
  if (!block) return false;
  free(frames);
  frames = block;
  methods = (uintptr_t *)(block + wanted);
  capacity = wanted;
  return true;
}

static int method_with_function(int from, int until, uintptr_t function) {
  for (int at = from; at < until; at++) {
    if (methods[at] == function) return at;
  }
  return NOWHERE;
}

// A method's function is not on the stack if it ended in a tail call.
static int method_in_library(int from, int until, uintptr_t address) {
  library_id library = eh_frame_library_at(address);
  if (!library || landmarks_is_interpreter(library)) return NOWHERE;
  for (int at = from; at < until; at++) {
    if (methods[at] && eh_frame_library_at(methods[at]) == library) return at;
  }
  return NOWHERE;
}

static int leading_c_methods(const plan *self) {
  int count = 0;
  while (count < self->depth && methods[count]) count++;
  return count;
}

// Skips any C methods, and then the Ruby frames that called them.
static int past_ruby_code(const plan *self, int at) {
  while (at < self->depth && methods[at]) at++;
  while (at < self->depth && !methods[at]) at++;
  return at;
}

// No Ruby code was running above the C frames up to `last`. So any Ruby frames above their method were pushed later and
// are removed, unless they are C methods that those C frames called through the interpreter.
static void trim(plan *self, int last, int owner) {
  const c_frame *native = self->native->frames;
  int leaf_end = 0;
  while (leaf_end < last && native[leaf_end].gap == GAP_NONE) leaf_end++;
  bool only_c_methods = owner < leading_c_methods(self);
  if (only_c_methods && self->native->leaf_gap != GAP_NONE) return;
  if (only_c_methods && leaf_end < last &&
      eh_frame_library_at(native[leaf_end].address) != eh_frame_library_at(methods[owner])) {
    for (int at = 0; at <= leaf_end; at++) self->owners[at] = 0;
  } else {
    self->first = owner;
  }
}

// Walks both stacks from the leaf outwards. A run of C frames ends at a method's own function, or else where Ruby code
// was running.
static void assign_owners(plan *self, int later_calls) {
  const c_stack *native = self->native;
  int depth = (int)native->depth;
  int next_method = 0;
  for (int calls = later_calls + (native->leaf_gap == GAP_RUBY); calls > 0; calls--) {
    next_method = past_ruby_code(self, next_method);
  }
  for (int at = 0, run_start = 0; at < depth; at++) {
    const c_frame *each = &native->frames[at];
    bool ends_run = each->gap >= GAP_RUBY || at == depth - 1;
    if (each->gap == GAP_NONE && !ends_run) continue;
    int owner = method_with_function(next_method, self->depth, c_frame_function(each));
    if (owner == NOWHERE && !ends_run) continue;

    bool innermost = run_start == 0 && native->leaf_gap < GAP_RUBY;
    // JIT code has no safepoint where a C method returns, so that method may be gone from the Ruby stack. An outer
    // method must not be taken for it.
    int until = innermost && each->gap == GAP_JIT ? leading_c_methods(self) : self->depth;
    if (owner == NOWHERE) owner = method_in_library(next_method, until, each->address);
    while (run_start <= at) self->owners[run_start++] = owner == NOWHERE && innermost ? 0 : owner;
    if (owner != NOWHERE && innermost) trim(self, at, owner);
    if (owner != NOWHERE) next_method = owner + 1;
    if (each->gap == GAP_RUBY) next_method = past_ruby_code(self, next_method);
  }
}

stack weave(const stack *ruby, const c_stack *native, bool just_walked) {
  if (native->depth == 0 || !make_room(ruby->depth + C_STACK_DEPTH_LIMIT + 1)) return *ruby;
  for (int at = 0; at < ruby->depth; at++)
    methods[at] = landmarks_function_of(ruby->frames[at].handle, ruby->frames[at].line);
  plan self = {.native = native, .depth = ruby->depth};
  assign_owners(&self, just_walked ? c_stack_later_calls(native) : 0);

  stack woven = {.frames = frames};
  uint32_t next = 0;
  for (int at = self.first; at < ruby->depth; at++) {
    for (; next < native->depth && self.owners[next] <= at; next++) {
      const c_frame *each = &native->frames[next];
      if (self.owners[next] == NOWHERE) continue;
      frames[woven.depth++] = native_frame(each->address, each->offset);
      if (each->gap == GAP_TRUNCATED) frames[woven.depth++] = marker_frame(MARKER_TRUNCATED);
    }
    frames[woven.depth++] = ruby->frames[at];
  }
  return woven;
}

#endif
