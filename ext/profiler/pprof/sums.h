// Sums a document's samples for a report, so that Ruby never has to walk every stack. Needs no GVL, and only reads the
// document.
//
// Frames are numbered from 0 in the order of their locations. A location has one for each of its lines, or one if it
// has no line. The caller gives each sample a group and each frame a key; SUMS_NONE leaves either out.
#pragma once

#include "pprof/document.internal.h"

#define SUMS_NONE TABLE_NONE

typedef struct {
  const document *source;
  const uint32_t *groups;  // by sample
  const uint32_t *keys;    // by frame; each is less than the number of frames
  const uint32_t *columns; // the sample types to sum
  size_t column_count;
} sums_input;

// A stack's innermost frame that has a key. Any of the three frames can be SUMS_NONE.
typedef struct {
  uint32_t group;
  uint32_t frame;
  uint32_t callee; // what `frame` called
  uint32_t leaf;
  int64_t values[];
} sums_site;

typedef struct {
  uint32_t group;
  uint32_t key;
  uint32_t frame;       // of the largest sample that ends here, or else the first that was seen
  uint32_t last_sample; // plus one; a sample counts once, however often its stack passes the key
  uint64_t largest_sample;
  uint64_t largest;
  uint64_t largest_own;
  int64_t values[]; // each column where this is the innermost key, then each column wherever it is on the stack
} sums_row;

size_t sums_frame_count(const document *source);

// Each of these initialises `result`, which the caller clears, and returns false when out of memory.

// Fills `result` with sums_site, and `site_by_sample` with each sample's index in it.
// Without `leaves`, sites are not told apart by their leaf. Without `input->keys`, no stack is read: a site is a group.
bool sums_by_site(const sums_input *input, bool leaves, table *result, uint32_t *site_by_sample);
// Fills `result` with sums_row. Samples whose columns are all zero make no row.
bool sums_by_key(const sums_input *input, table *result);
// Fills `result` with the distinct sets of labels whose keys are among `keys`, and `set_by_sample` with their numbers.
bool sums_label_sets(const document *source, const uint32_t *keys, size_t key_count, pool *result,
                     uint32_t *set_by_sample);
