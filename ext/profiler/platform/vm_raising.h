// Tells whether the top frame of a copied stack was raising an exception. Kernel#raise pops its own frame before it
// builds the backtrace, so that time would look like the caller's. Needs the GVL.
#pragma once

#include "platform/vm_stack.h"

// With `vm_frames_init`.
void vm_raising_init(void);
// Whether the frame is at a call of `raise` or `fail`. Under a JIT it never is, since a compiled frame can keep that
// position long after the call. A jump over the call gives that position too, until the next instruction begins.
bool vm_is_raising(const raw_frame *top);
