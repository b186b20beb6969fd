// Checks a copy of a VM stack, and turns it into frames with line numbers. It needs the GVL, and calls no Ruby.
#pragma once

#include "platform/frame.h"
#include "platform/vm_stack.h"

// Looks up the functions that libruby exports but does not declare. Returns false if one is missing.
bool vm_frames_init(void);

// `raw` is root first. Fills `frames` leaf first with at most `count` frames, and returns their number.
// If `is_whole` is not NULL, each word is checked to be a live object of the right type. A leaf that fails the check
// was still being pushed, and is left out. If another frame fails, only its callers are kept, and `*is_whole` becomes
// false. Pass NULL for a copy that was made at a safepoint.
int vm_frames_resolve(const raw_frame *raw, int count, bool *is_whole, frame *frames);
// Call it inside platform/sandbox.h, where it needs no GVL. Returns false if the frame is invalid. The frame's
// `code` is valid until the next call, and only for asking Ruby its name, file and first line.
bool vm_frames_resolve_in_sandbox(const raw_frame *raw, bool is_leaf, frame *resolved);

// Call it from a mark function. If this word of a copy is an object, it is kept alive.
void vm_frames_mark_word(VALUE word);
// Call it from a mark function, after that function has resolved any frames.
void vm_frames_mark(void);
// Stops marking the objects that were checked, so that code which is no longer used can be collected.
void vm_frames_forget(void);

// These take the `handle` of a frame in a method. They return the name that the method was called by, and the module
// that defines that name.
ID vm_frames_called_id(VALUE method);
VALUE vm_frames_owner(VALUE method);
// Returns the object of a singleton class, or nil. Ruby's own function raises if the class has just been freed or
// moved, which the sandbox must never do.
VALUE vm_frames_attached_object(VALUE singleton);
