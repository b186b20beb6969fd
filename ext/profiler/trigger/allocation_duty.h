// Says when the allocation hook is on. While it is, Ruby takes a slow path for every object, sampled or not.
//
// Time is cut into stretches, each from one collection to the next, and those into groups. The hook is on for one
// stretch of a group, drawn at random, which stands for all of it. Collections come by the number of objects, so the
// hook's own cost does not move them. Stretches of a fixed time would undercount the code that it slows most.
// While the live heap is growing, groups are of one: a few stretches can then hold all that matters.
// Pure arithmetic.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What the sessions allow.
typedef struct {
  double share;      // of wall time that the hook may cost; 0 keeps it on
  int64_t window_ns; // the length of time whose counts have to be good
} duty_limits;

typedef struct {
  uint64_t allocated; // so far
  uint64_t survivors; // of the latest collection
} object_counts;

typedef struct {
  int64_t size;         // of the group, and so the weight of what the hook sees
  int64_t stretch;      // the current one, from 0
  int64_t chosen;       // the one that has the hook
  int64_t started_ns;   // when the group began
  int64_t overdue_ns;   // when it is given up, since collections have become rare
  uint64_t allocated;   // Ruby's count when it began
  int64_t stretches;    // since the restart
  object_counts latest; // when the current stretch began, with the most survivors that there have been
  uint64_t random;
} allocation_duty;

static inline bool allocation_duty_is_on(const allocation_duty *self) { return self->stretch == self->chosen; }

// Begins with a group of one, in which the hook is on.
void allocation_duty_restart(allocation_duty *self, int64_t now_ns, object_counts counts);
// A collection has begun, or the group is overdue.
void allocation_duty_advance(allocation_duty *self, duty_limits limits, int64_t now_ns, object_counts counts);
