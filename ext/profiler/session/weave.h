// Merges a C stack into a Ruby stack, placing each C frame under the C method that called it.
// If the Ruby stack was walked later, at a safepoint, the frames that were pushed meanwhile are removed.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "store/stack.h"
#include "unwind/c_stack.h"

// Set `just_walked` if `ruby` is the calling thread's current stack. The result is valid until the next call. When out
// of memory, it returns `ruby` unchanged.
stack weave(const stack *ruby, const c_stack *native, bool just_walked);
