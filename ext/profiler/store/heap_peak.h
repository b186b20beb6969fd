// Tracks the moment in a window at which the live heap was largest. The objects that were live at that peak were added
// before it, and are either still live or have been freed since. This module keeps the freed ones. It never calls Ruby,
// and has no lock.
#pragma once

#include "base/buffer.h"
#include "store/live_objects.h"

// A zeroed struct is empty.
typedef struct {
  uint64_t serial;      // of the latest addition
  uint64_t peak_serial; // of the addition that reached the peak
  int64_t peak_bytes;
  buffer freed; // live_object
} heap_peak;

// Call it after adding an object or block with the next serial number. `live_bytes` is the heap's new size.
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

// Makes the current size the peak.
static inline void heap_peak_restart(heap_peak *self, int64_t live_bytes) {
  buffer_clear(&self->freed);
  self->peak_serial = self->serial;
  self->peak_bytes = live_bytes;
}
