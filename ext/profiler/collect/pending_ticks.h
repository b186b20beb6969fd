// Ticks that took no snapshot. They only add up the time that they stand for, until the job walks the stack.
#pragma once

#include "threads/threads.h"

typedef struct {
  _Atomic int64_t total_ns;
  _Atomic int64_t marking_ns; // the parts of that which landed in the garbage collector
  _Atomic int64_t sweeping_ns;
  _Atomic int64_t since_ns; // wall clock at the first of them; 0 for signals
} pending_ticks;

typedef struct {
  int64_t total_ns;
  int64_t marking_ns;
  int64_t sweeping_ns;
  int64_t since_ns;
} taken_ticks;

typedef struct {
  pending_ticks of_signal;
  pending_ticks of_ticker;
} thread_ticks;

// Set at load.
extern size_t pending_ticks_offset;

// These run anywhere, a signal handler included.
static inline thread_ticks *pending_ticks_of(const tracked_thread *thread) {
  return thread_state_at(thread, pending_ticks_offset);
}
// Also requests the job.
void pending_ticks_add(pending_ticks *self, int64_t weight_ns, int64_t now_ns);
taken_ticks pending_ticks_take(pending_ticks *self);
