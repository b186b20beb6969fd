// Puts a C stack's frames into a Ruby stack, each under the C method that it was working for.
// If the Ruby stack was read later, at a safepoint, frames that were pushed meanwhile are cut off.
// Needs the GVL, and calls no Ruby.
#pragma once

#include "store/stack.h"
#include "unwind/c_stack.h"

// `just_walked` if `ruby` is the calling thread's stack as it is now.
// The result lasts until the next call. It is `ruby` itself when out of memory.
stack weave(const stack *ruby, const c_stack *native, bool just_walked);
