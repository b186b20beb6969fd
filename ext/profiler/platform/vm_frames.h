// Turns a copy of a VM stack into frames with lines, and checks it on the way. Needs the GVL, and calls no Ruby.
#pragma once

#include "platform/frame.h"
#include "platform/vm_stack.h"

// Looks up the functions that libruby exports for this but does not declare. False if one is missing.
bool vm_frames_init(void);

// `raw` is root first, and `frames` is filled leaf first, with `count` at most. Gives their number.
// With `is_whole`, each word is checked to be a live object of the right type. A leaf that fails was being pushed, and
// is left out. If another frame fails, only its callers are kept, and `*is_whole` becomes false. Pass NULL for a copy
// that was made at a safepoint.
int vm_frames_resolve(const raw_frame *raw, int count, bool *is_whole, frame *frames);
// In platform/sandbox.h, without the GVL. False if the frame is invalid.
bool vm_frames_resolve_in_sandbox(const raw_frame *raw, bool is_leaf, frame *resolved);

// From a mark function. Keeps a word of a copy alive, if it is an object.
void vm_frames_mark_word(VALUE word);
// From a mark function, after any frames that it resolves.
void vm_frames_mark(void);
// Lets go of the objects that were checked, so that code which is no longer used can be collected.
void vm_frames_forget(void);

// For the `handle` of a frame that is in a method: the name that it was called by, and the module that has that name.
ID vm_frames_called_id(VALUE method);
VALUE vm_frames_owner(VALUE method);
