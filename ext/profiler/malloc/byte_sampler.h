// Chooses which malloc blocks to sample. The stream of allocated bytes is divided into strides, and each stride has one
// sample point at a random offset. The block that contains the point is sampled, and its weight is the length of the
// stride. A block that is at least as long as a stride is always sampled, and its weight is its own size.
//
// This code runs inside malloc, on any thread. Thread-local storage can itself allocate, so a thread finds its
// countdown by hashing the address of its stack. Two threads that share a countdown can lose each other's updates,
// which only moves a sample point.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  int64_t first_stride;  // strides start at this length, so that a small program is sampled closely
  int64_t usual_stride;  // they then grow to this length
  int64_t time_per_cost; // they grow further while sampling takes over 1 / time_per_cost of wall time
} byte_pace;

enum { COUNTDOWN_BITS = 6, STACK_REGION_BITS = 18 };

typedef struct {
  _Alignas(64) _Atomic int64_t left; // bytes up to and including the next sample point
  _Atomic int64_t stride;            // the length of that point's stride, which is its weight
  _Atomic int64_t rest;              // the bytes of that stride that come after the point
  _Atomic int64_t large;             // a block of this size or more is always sampled
  _Atomic uint64_t random;
} byte_countdown;

extern byte_countdown byte_countdowns[1U << COUNTDOWN_BITS];

static inline byte_countdown *byte_sampler_countdown(void) {
  uintptr_t region = (uintptr_t)__builtin_frame_address(0) >> STACK_REGION_BITS;
  return &byte_countdowns[(region * 0x9E3779B97F4A7C15ULL) >> (64U - COUNTDOWN_BITS)];
}

// The fast path. Counts the block and returns true, or returns false if the caller must call `byte_sampler_weigh`.
static inline bool byte_sampler_passes(byte_countdown *self, int64_t size) {
  int64_t left = atomic_load_explicit(&self->left, memory_order_relaxed) - size;
  if (left <= 0 || size >= atomic_load_explicit(&self->large, memory_order_relaxed)) return false;
  atomic_store_explicit(&self->left, left, memory_order_relaxed);
  return true;
}

// Returns the block's weight in bytes, or 0 if it is not sampled. The next stride is doubled `crowding` times.
int64_t byte_sampler_weigh(byte_countdown *self, int64_t size, int crowding);

// Counts the time that a sample took against the overhead budget. It may be called from any context.
void byte_sampler_charge(int64_t spent_ns);

void byte_sampler_restart(byte_pace wanted);
