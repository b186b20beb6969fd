// rb_profile_frames reports code that `eval` runs in a method's binding, such as an ERB template, as that method, with
// the method's file but the template's line numbers. Those lines would blame the wrong source, so they give way to the
// first line.
#pragma once

#include "export/frame_names.h"

// Once, when the window is over; needs no GVL. Rewrites nodes in place, so they cannot be looked up afterwards.
void eval_lines_forget(stack_tree *stacks, const named_frame *names, document *target);
