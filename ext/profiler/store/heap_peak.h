// The moment of a window at which the live heap was largest. What was live then is what was added before it, and is
// either still live or has been freed since. This keeps the second kind. It never calls Ruby, and has no lock.
#pragma once

#include "base/buffer.h"
#include "store/live_objects.h"

// All zero is empty.
typedef struct {
  uint64_t serial;      // of the latest addition
  uint64_t peak_serial; // of the one that reached the peak
  int64_t peak_bytes;
  buffer freed; // live_object
} heap_peak;

// Something has been added, which brought the heap to `live_bytes`. It was given the serial number after the last.
static inline void heap_peak_note_added(heap_peak *self, int64_t live_bytes) {
  self->serial++;
  if (live_bytes <= self->peak_bytes) return;
  self->peak_bytes = live_bytes;
  self->peak_serial = self->serial;
  self->freed.length = 0;
}

static inline bool heap_peak_includes(const heap_peak *self, const live_object *object) {
  return object->serial != 0 && object->serial <= self->peak_serial;
}

static inline void heap_peak_note_freed(heap_peak *self, const live_object *object) {
  if (heap_peak_includes(self, object)) buffer_append(&self->freed, object, sizeof *object);
}

// The peak is now.
static inline void heap_peak_restart(heap_peak *self, int64_t live_bytes) {
  buffer_clear(&self->freed);
  self->peak_serial = self->serial;
  self->peak_bytes = live_bytes;
}
