// One level of a stack.
#pragma once

#include <ruby.h>
#include <stdint.h>

typedef enum {
  FRAME_PLAIN,    // only `handle` is known, as from rb_profile_frames
  FRAME_METHOD,   // the body of a method: `def`, define_method or C
  FRAME_BLOCK,    // a block or lambda
  FRAME_EVAL,     // a string given to `eval` and its like
  FRAME_FILE,     // the top level of a file
  FRAME_CLASS,    // the body of a class or module
  FRAME_RESCUE,   // a `rescue` or `ensure` clause; it only gives its line to the frame under it
  FRAME_UNLISTED, // a frame of the VM's own, which Ruby leaves out too
} frame_kind;

typedef struct {
  VALUE handle;  // the method that the code belongs to or, outside any, the code
  VALUE code;    // the instruction sequence, or 0
  uint32_t kind; // a frame_kind
  int32_t line;  // last, so that the fields above can serve as a key
} frame;
