// Copies samples from one document into another, with just the strings, functions and locations that they use.
// Merging, labelling, projecting and splitting are all this one step. Needs no GVL, and only reads the source.
#pragma once

#include "pprof/label_rules.h"

typedef struct {
  int columns[DOCUMENT_MAX_SAMPLE_TYPES]; // the source's sample type for each of the target's, or -1 for zeros
  uint32_t first_sample;
  uint32_t sample_count; // may reach past the last
  size_t max_depth;      // a deeper stack keeps both ends, with "(truncated)" between; 0 leaves no frames
  bool keep_zeros;       // also copy samples whose chosen values are all zero
  label_rules labels;
} copy_plan;

void document_copy(document *target, const document *source, const copy_plan *plan);
