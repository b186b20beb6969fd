// Copies samples from one document into another, with just the strings, functions and locations that they use. Merging,
// labelling, projecting, filtering and splitting all use this one step. It needs no GVL, and does not change the
// source.
#pragma once

#include "pprof/label_rules.h"

// Says what happens to a location when frames are hidden. A stack with no frame left becomes "(hidden)".
typedef enum {
  ROLE_SHOWN,     // Ruby code that is kept
  ROLE_HIDDEN,    // Ruby code that is hidden
  ROLE_AS_CALLER, // C code that is hidden if its Ruby caller is
  ROLE_NEVER,     // C code that is always hidden
  ROLE_ALWAYS,    // a marker, which is always kept
} location_role;

typedef struct {
  int columns[DOCUMENT_MAX_SAMPLE_TYPES]; // the source's sample type for each of the target's, or -1 for zeros
  uint32_t label_columns[DOCUMENT_MAX_SAMPLE_TYPES]; // in place of zeros: the key of a label whose number to take
  uint32_t first_sample;
  uint32_t sample_count; // may reach past the last
  size_t max_depth;      // a deeper stack keeps both ends, with "(truncated)" between; 0 leaves no frames
  bool keep_zeros;       // also copy samples whose chosen values are all zero
  const uint8_t *chosen; // by sample: whether to copy it. NULL copies all.
  const uint8_t *roles;  // by location id - 1: a location_role. NULL hides none. `max_depth` applies only then.
  label_rules labels;
} copy_plan;

void document_copy(document *target, const document *source, const copy_plan *plan);
