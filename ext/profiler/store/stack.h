// A stack as it was walked, leaf first. It does not own its array.
#pragma once

#include "platform/frame.h"

// A frame's handle is one of:
// - a method entry or instruction sequence, as from rb_profile_frames;
// - a marker, which is a small Fixnum;
// - an address in native code, which is a large Fixnum. The frame's line is then the offset in its function.
typedef struct {
  const frame *frames;
  int depth;
} stack;

typedef enum {
  MARKER_NONE,
  MARKER_TRUNCATED,       // the middle of a stack deeper than max_depth
  MARKER_OVERFLOW,        // time whose stack found no room
  MARKER_BETWEEN_SAMPLES, // time or RSS growth that was measured, but that no sample could place
  MARKER_OTHER_THREADS,   // CPU time of the process that no profiled thread used
  MARKER_REQUEST,         // a count of requests
  MARKER_RAISING,         // building an exception's backtrace
  MARKER_GC,
  MARKER_GC_MARKING,
  MARKER_GC_SWEEPING,
  MARKER_COUNT
} marker;

static inline frame marker_frame(marker which) { return (frame){.handle = INT2FIX(which)}; }
static inline frame native_frame(uintptr_t address, uint32_t offset) {
  return (frame){.handle = LONG2FIX((long)address), .line = (int32_t)offset};
}
static inline bool handle_is_native(VALUE handle) { return RB_FIXNUM_P(handle) && FIX2ULONG(handle) >= MARKER_COUNT; }
