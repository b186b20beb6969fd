// Records the process's resident set size (RSS) during one window. Time is divided into slices, and each keeps its
// highest reading. When the slices run out, they are merged in pairs. This module only does arithmetic.
#pragma once

#include <stdint.h>

enum { RSS_SLICE_LIMIT = 512 };

typedef struct {
  int64_t at_ns; // on the wall clock
  int64_t bytes; // 0 in a slice without a reading
} rss_reading;

typedef struct {
  rss_reading first; // its `bytes` are 0 if RSS is not known
  rss_reading last;
  int64_t peak_bytes;
  int64_t slice_ns;
  int slice_count;
  rss_reading slices[RSS_SLICE_LIMIT];
} rss_series;

// `slice_count` must be even, and at most RSS_SLICE_LIMIT.
void rss_series_start(rss_series *self, int slice_count, rss_reading first);
// `peak_bytes` is the highest RSS since the previous reading.
void rss_series_add(rss_series *self, rss_reading reading, int64_t peak_bytes);
// Adds the readings of a later series.
void rss_series_merge(rss_series *self, const rss_series *later);
