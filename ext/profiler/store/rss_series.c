#include "store/rss_series.h"

#include "platform/clock.h"

void rss_series_start(rss_series *self, int slice_count, rss_reading first) {
  *self = (rss_series){
      .first = first, .last = first, .peak_bytes = first.bytes, .slice_ns = MILLISECOND_NS, .slice_count = slice_count};
}

static rss_reading higher(rss_reading earlier, rss_reading later) {
  return later.bytes > earlier.bytes ? later : earlier;
}

static void join_slices(rss_series *self) {
  for (int at = 0; at < self->slice_count; at++) {
    int from = 2 * at;
    self->slices[at] = from < self->slice_count ? higher(self->slices[from], self->slices[from + 1]) : (rss_reading){0};
  }
  self->slice_ns *= 2;
}

void rss_series_add(rss_series *self, rss_reading reading, int64_t peak_bytes) {
  if (self->first.bytes == 0 || reading.at_ns < self->last.at_ns) return;
  self->last = reading;
  self->peak_bytes = max_ns(self->peak_bytes, peak_bytes);
  int64_t age_ns = reading.at_ns - self->first.at_ns;
  while (age_ns / self->slice_ns >= self->slice_count) join_slices(self);
  rss_reading *slice = &self->slices[age_ns / self->slice_ns];
  *slice = higher(*slice, (rss_reading){reading.at_ns, peak_bytes});
}

void rss_series_merge(rss_series *self, const rss_series *later) {
  for (const rss_reading *each = later->slices; each < later->slices + later->slice_count; each++) {
    if (each->bytes > 0) rss_series_add(self, *each, each->bytes);
  }
  if (later->last.at_ns > later->first.at_ns) rss_series_add(self, later->last, later->last.bytes);
}
