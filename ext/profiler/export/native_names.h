// Turns a recording's native frames into a document's locations, each with its library's mapping and build id.
#pragma once

#include "export/frame_names.h"

// Call it once, with the GVL, before the first native frame is recorded.
void native_names_init(void);
// Runs without the GVL. Sets the `location` of each native frame. `names` has an entry for each of the tree's frames.
void native_names_resolve(const stack_tree *stacks, named_frame *names, document *target);

// These are fork handlers. The second runs in both the parent and the child.
void native_names_before_fork(void);
void native_names_after_fork(void);
