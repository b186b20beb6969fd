// What is known of the interpreter's own machine code. It is found by experiment, so a stripped libruby will do.
#pragma once

#include <ruby.h>

#include "unwind/unwinder.h"

// With the GVL, before the rest. It runs Ruby code the first time.
void landmarks_survey(void);

// These may run in a signal handler.

// Ruby itself, and the profiler.
bool landmarks_is_interpreter(library_id library);
// The regexp engine is linked into Ruby, but is work that a program asks for.
bool landmarks_is_regexp_engine(uintptr_t function);
// Each call from C to Ruby code has a frame of this function.
bool landmarks_is_vm_loop(uintptr_t function);
// Whether this frame, the last of `run_length` interpreter frames in a row, shows that those were running Ruby code.
bool landmarks_runs_ruby(uintptr_t function, int run_length);

// With the GVL. The C function behind one of a stack's frames, or 0.
uintptr_t landmarks_function_of(VALUE frame, int line);
