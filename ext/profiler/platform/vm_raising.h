// Tells whether the top frame of a copied stack was raising an exception. Kernel#raise pops its own frame before it
// builds the backtrace, so that time would otherwise look like the caller's own. It needs the GVL.
#pragma once

#include "platform/vm_stack.h"

// `vm_frames_init` calls this.
void vm_raising_init(void);
// Returns whether the frame is at a call of `raise` or `fail`. Under a JIT it always returns false, because a compiled
// frame can keep that position long after the call. A frame that has just jumped over the call has that position too,
// until its next instruction begins.
bool vm_is_raising(const raw_frame *top);
