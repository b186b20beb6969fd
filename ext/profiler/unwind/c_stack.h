// A C stack as the signal handler reads it: leaf first, without the interpreter's frames, but with a note of where
// those were and what they were doing.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { C_STACK_DEPTH_LIMIT = 128 };

// What was left out between two frames.
typedef enum {
  GAP_NONE,
  GAP_INTERPRETER, // Ruby's C functions, such as rb_ensure
  GAP_RUBY,        // the VM, running Ruby code
  GAP_JIT,         // code of no library, where the walk ended
  GAP_TRUNCATED,   // the rest of a stack that was too deep
} c_gap;

typedef struct {
  uintptr_t address;
  uint32_t offset; // from the start of its function
  uint32_t gap;    // the c_gap between it and its caller
} c_frame;

typedef struct {
  uint32_t depth;
  uint32_t leaf_gap; // the c_gap between the first frame and the instruction that was interrupted
  uintptr_t vm_mark; // the stack pointer of the innermost VM loop, or 0
  c_frame frames[C_STACK_DEPTH_LIMIT];
} c_stack;

static inline uintptr_t c_frame_function(const c_frame *frame) { return frame->address - frame->offset; }

// Signal handler. `context` is its ucontext_t. Ruby's timer thread and the profiler's ticker get no frames.
void c_stack_read(c_stack *self, const void *context, bool on_ruby_thread);
// Outside the handler, on the thread that was interrupted: how many times C has called Ruby code since, and still is.
int c_stack_later_calls(const c_stack *self);
