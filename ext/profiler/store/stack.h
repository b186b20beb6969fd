// A stack as it was walked, leaf first. It borrows its arrays.
#pragma once

#include <ruby.h>

// A frame is one of:
// - a handle from rb_profile_frames;
// - a marker, which is a small Fixnum;
// - an address in native code, which is a large one, and whose line is its offset in its function;
// - a site, which is an Array (see `site_field`) made from Thread#backtrace_locations before Ruby 3.3.
typedef struct {
  const VALUE *frames;
  const int *lines;
  int depth;
} stack;

typedef enum {
  MARKER_NONE,
  MARKER_TRUNCATED,       // the middle of a stack deeper than max_depth
  MARKER_OVERFLOW,        // time whose stack found no room
  MARKER_BETWEEN_SAMPLES, // time that the clocks measured and no sample saw
  MARKER_OTHER_THREADS,   // CPU of the process that none of the profiled threads burnt
  MARKER_GC,
  MARKER_GC_MARKING,
  MARKER_GC_SWEEPING,
  MARKER_COUNT
} marker;

static inline VALUE marker_frame(marker which) { return INT2FIX(which); }
static inline VALUE native_frame(uintptr_t address) { return LONG2FIX((long)address); }
static inline bool frame_is_native(VALUE frame) { return RB_FIXNUM_P(frame) && FIX2ULONG(frame) >= MARKER_COUNT; }

typedef enum { SITE_LABEL, SITE_PATH, SITE_ABSOLUTE_PATH, SITE_LINE, SITE_PLACE, SITE_FIELD_COUNT } site_field;

// A backtrace gives a C method its caller's path and line, which is the only hint that it is one.
typedef enum { PLACE_OWN_LINE, PLACE_CALLERS_LINE, PLACE_CALLERS_LINE_LEAF } site_place;
