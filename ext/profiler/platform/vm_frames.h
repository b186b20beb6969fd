// Turns a copy of a VM stack into frames with lines, and checks it on the way. Needs the GVL, and calls no Ruby.
#pragma once

#include "platform/frame.h"
#include "platform/vm_stack.h"

// Looks up the functions that libruby exports for this but does not declare. False if one is missing.
bool vm_frames_init(void);

// `raw` is root first, and `frames` is filled leaf first, with `count` at most. Gives their number.
// Unless `trusted`, each word is checked to be a live object of the right type. A leaf that fails was being pushed, and
// is left out. If another frame fails, the result is -1.
int vm_frames_resolve(const raw_frame *raw, int count, bool trusted, frame *frames);
// From a mark function: objects that were checked may now die or move, old ones only in a major collection.
void vm_frames_forget(void);

// For the `handle` of a frame that is in a method: the name that it was called by, and the module that has that name.
ID vm_frames_called_id(VALUE method);
VALUE vm_frames_owner(VALUE method);
