// Says which malloc blocks to sample. The bytes that are allocated are cut into strides, and the block that holds a
// random point of a stride stands for all of it. A block as long as a stride is always sampled, at its own size.
//
// It runs inside malloc, on any thread. Thread-local storage can itself allocate, so a thread finds its countdown by
// the address of its stack. Two threads that share one can lose each other's updates, which only moves a point.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  int64_t first_stride; // strides grow from this length to the next, so that a small program is sampled closely
  int64_t usual_stride;
  int64_t time_per_cost; // they grow further while samples cost more than one part in this many of wall time
} byte_pace;

enum { COUNTDOWN_BITS = 6, STACK_REGION_BITS = 18 };

typedef struct {
  _Alignas(64) _Atomic int64_t left; // bytes up to and including the next point
  _Atomic int64_t stride;            // the length of that point's stride, which is its weight
  _Atomic int64_t rest;              // what is left of the stride after the point
  _Atomic int64_t large;             // a block of this size is always sampled
  _Atomic uint64_t random;
} byte_countdown;

extern byte_countdown byte_countdowns[1U << COUNTDOWN_BITS];

static inline byte_countdown *byte_sampler_countdown(void) {
  uintptr_t region = (uintptr_t)__builtin_frame_address(0) >> STACK_REGION_BITS;
  return &byte_countdowns[(region * 0x9E3779B97F4A7C15ULL) >> (64U - COUNTDOWN_BITS)];
}

// Counts the block, and gives true, unless it needs `byte_sampler_weigh`.
static inline bool byte_sampler_passes(byte_countdown *self, int64_t size) {
  int64_t left = atomic_load_explicit(&self->left, memory_order_relaxed) - size;
  if (left <= 0 || size >= atomic_load_explicit(&self->large, memory_order_relaxed)) return false;
  atomic_store_explicit(&self->left, left, memory_order_relaxed);
  return true;
}

// The bytes that the block stands for. `crowding` doubles the coming strides that many times.
int64_t byte_sampler_weigh(byte_countdown *self, int64_t size, int crowding);

// Anywhere. A sample has cost this much.
void byte_sampler_charge(int64_t spent_ns);

void byte_sampler_restart(byte_pace wanted);
