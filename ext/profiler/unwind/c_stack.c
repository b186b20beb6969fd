#include "unwind/c_stack.h"

#ifdef HAVE_NATIVE_FRAMES

#include <ucontext.h>

#include "unwind/landmarks.h"

// Bounds the time in the handler. Hidden frames count too.
enum { STEP_LIMIT = 512 };
// A safepoint is never far from where the signal came.
enum { LATER_STEP_LIMIT = 64 };

static uint32_t *last_gap(c_stack *self) { return self->depth ? &self->frames[self->depth - 1].gap : &self->leaf_gap; }

static void widen_gap(c_stack *self, c_gap gap) {
  if (*last_gap(self) < gap) *last_gap(self) = gap;
}

// Whatever called the interpreter, such as main or start_thread, is under every Ruby frame and says nothing.
static void drop_startup_frames(c_stack *self) {
  while (self->depth > 0 && *last_gap(self) == GAP_NONE) self->depth--;
}

void c_stack_read(c_stack *self, const void *context, bool on_ruby_thread) {
  self->depth = 0;
  self->vm_mark = 0;
  self->leaf_gap = GAP_NONE;
  unwinder walk;
  unwinder_start(&walk, context);
  for (int steps = 0, hidden = 0; steps < STEP_LIMIT; steps++) {
    if (!walk.library) {
      if (*last_gap(self) != GAP_RUBY) widen_gap(self, GAP_JIT);
      return;
    }
    bool is_hidden = landmarks_is_interpreter(walk.library) && !landmarks_is_regexp_engine(walk.function);
    if (is_hidden && !on_ruby_thread) {
      self->depth = 0;
      return;
    }
    if (is_hidden) {
      widen_gap(self, landmarks_runs_ruby(walk.function, ++hidden) ? GAP_RUBY : GAP_INTERPRETER);
      if (!self->vm_mark && landmarks_is_vm_loop(walk.function)) self->vm_mark = walk.state.values[REGISTER_SP];
    } else if (self->depth < C_STACK_DEPTH_LIMIT) {
      self->frames[self->depth++] = (c_frame){.address = walk.address, .offset = walk.address - walk.function};
      hidden = 0;
    } else {
      break;
    }
    unwind_result result = unwinder_step(&walk);
    if (result == UNWIND_AT_ROOT && on_ruby_thread) drop_startup_frames(self);
    if (result != UNWIND_MOVED) return;
  }
  if (*last_gap(self) == GAP_NONE) widen_gap(self, GAP_TRUNCATED);
}

int c_stack_later_calls(const c_stack *self) {
  ucontext_t context = {0};
  if (!self->vm_mark || getcontext(&context) != 0) return 0;
  unwinder walk;
  unwinder_start(&walk, &context);
  int calls = 0;
  for (int steps = 0; walk.state.values[REGISTER_SP] < self->vm_mark; steps++) {
    calls += landmarks_is_vm_loop(walk.function);
    if (steps == LATER_STEP_LIMIT || unwinder_step(&walk) != UNWIND_MOVED) return 0;
  }
  return walk.state.values[REGISTER_SP] == self->vm_mark ? calls : 0;
}

#endif
