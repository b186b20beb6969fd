// A sample is what a source hands to the sessions: a thread, its stack and labels, and what was measured there.
#pragma once

#include "session/session.h"

typedef enum {
  SAMPLE_TIME,
  SAMPLE_SAME_WAIT,  // more time in the thread's last sampled wait; its stack is for windows that lack one
  SAMPLE_FIBER_WAIT, // its weight is in TIME_BLOCKED
  SAMPLE_ALLOCATION,
  SAMPLE_BLOCK,      // a malloc block; `thread` is NULL for a thread that is not tracked
  SAMPLE_RSS_GROWTH, // `ticks` is its bytes
  SAMPLE_REQUEST,    // a finished request; it has no stack
  SAMPLE_QUERY,
  SAMPLE_DELAY,         // time that others waited for what this stack held
  SAMPLE_COLLECTION,    // a finished garbage collection, for the timeline; it has no stack
  SAMPLE_OTHER_THREADS, // C stacks of untracked threads, in `captures`; `ticks` counts those lost for lack of room
} sample_kind;

typedef struct {
  sample_kind kind;
  tracked_thread *thread;
  stack stack;
  VALUE context;
  int64_t end_ns;    // on the wall clock
  int64_t ticks;     // what it adds to the `samples` value, or the allocations that it stands for
  capture *captures; // C stacks for its CPU time, which `sessions_record` releases

  int64_t ns[TIME_KIND_COUNT];       // its weight
  int64_t later_ns[TIME_KIND_COUNT]; // the weight of the samples that follow it, whose share the ledger holds back
  int64_t sweeping_ns;               // the part of the GC time that was not marking
  int64_t unsampled_ns;              // blocked time on the meter that belongs to a later sample
  bool is_wait;                      // it comes from the GVL hooks
  bool is_late;                      // its stack was read just now, at the safepoint after its ticks
  bool exact;                        // the times were measured, not estimated from ticks

  vm_fiber fiber;       // the fiber that waited; it may have been freed
  int64_t started_ns;   // when that wait began
  session *only;        // the one session that gets this wait, or NULL for all
  uint32_t *stack_slot; // with `only`: caches the stack's id in that window plus one, so that it is interned once

  VALUE object; // the allocated object
  VALUE klass;
  const sampled_block *block;
  uint32_t block_id;
  const recorded_collection *collection;
  const trace *request; // the request that finished or made the query; it may be NULL for a query
  VALUE statement;
  held_kind held;
  int64_t delay_ns;
} sample;
