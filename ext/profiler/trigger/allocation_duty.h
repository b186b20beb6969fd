// Decides when the allocation hook is on. While it is on, Ruby takes a slow path for every object, sampled or not.
//
// A stretch is the time from one garbage collection to the next, and consecutive stretches form a group. The hook is on
// for one random stretch of each group, whose samples are weighted by the group's size. Collections are triggered by
// the number of objects, so the hook's own cost does not shift them. Stretches of a fixed duration would undercount the
// code that the hook slows most.
// While the live heap is growing, the hook stays on, because a few stretches can then hold all that matters.
// This module only does arithmetic.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What the sessions allow.
typedef struct {
  double share;      // of wall time that the hook may cost; 0 keeps it on
  int64_t window_ns; // the length of time over which the counts must be accurate
} duty_limits;

typedef struct {
  uint64_t allocated; // so far
  uint64_t survivors; // of the latest collection
} object_counts;

typedef struct {
  int64_t size;         // of the group, and so the weight of what the hook sees
  int64_t stretch;      // the current one, from 0
  int64_t chosen;       // the stretch in which the hook is on
  int64_t started_ns;   // when the group began
  int64_t overdue_ns;   // when the group ends early, because collections have become rare
  uint64_t allocated;   // Ruby's count of allocations when the group began
  int64_t stretches;    // since the restart
  object_counts latest; // as of the start of the current stretch, but `survivors` is the maximum so far
  uint64_t random;
} allocation_duty;

static inline bool allocation_duty_is_on(const allocation_duty *self) { return self->stretch == self->chosen; }

// Starts with a group of one stretch, so the hook is on.
void allocation_duty_restart(allocation_duty *self, int64_t now_ns, object_counts counts);
// Call it when a collection has begun, or when the group is overdue.
void allocation_duty_advance(allocation_duty *self, duty_limits limits, int64_t now_ns, object_counts counts);
