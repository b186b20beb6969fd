// A small generator (splitmix64) for sampling offsets, which leaves the program's own random numbers alone.
#pragma once

#include <stdint.h>

// A number from 0 to `bound` - 1. Any `state` will do as a seed.
static inline int64_t random_below(uint64_t *state, int64_t bound) {
  uint64_t bits = *state += 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
  return (int64_t)((bits ^ (bits >> 31U)) % (uint64_t)bound);
}
