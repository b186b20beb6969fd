// Holds the state that the modules of collect/ keep for each thread. Each member of `thread_states` belongs to the
// module named beside it, and starts zeroed, so a VALUE is Qfalse. A field that is not atomic needs the GVL, unless its
// struct says otherwise.
#pragma once

#include "platform/quick_clock.h"
#include "platform/vm.h"
#include "platform/vm_layout.h"

// The time that some ticks stand for. See collect/tick_weights.h.
typedef struct {
  int64_t running_ns;
  int64_t ticked_ns;  // the part of that which comes from the ticker
  int64_t stopped_ns; // the part of that for which the ticker found the thread preempted
  int64_t gc_ns;
  int64_t asleep_ns; // in a C call that holds the GVL or, on Ruby 3.1, in any wait
  int64_t stayed_ns; // on Ruby 3.1: measured time for which the thread stayed in the wait of its last snapshot
  double ticks;      // what they add to the `samples` value
} tick_weights;

// The lock in platform/gc_lock.h guards this struct.
typedef struct {
  tick_weights weights; // the sum over the thread's snapshots
  uint32_t count;
  uint32_t drain;          // the last drain that checked the thread's meters
  int64_t open_ns;         // the part of a wait that was on the meters then, and that no snapshot covers yet
  int64_t running_ns;      // the meter of TIME_RUNNING then
  bool fill_batch;         // whether they stand for at least as many ticks as a ledger's batch has samples
  bool uses_signals_alone; // whether that drain ignores the ticker's CPU samples
} queued_snapshots;

// Ticks that took no snapshot, and wait for the job.
typedef struct {
  _Atomic int64_t total_ns;
  _Atomic int64_t marking_ns; // the parts of that which landed in the garbage collector
  _Atomic int64_t sweeping_ns;
  _Atomic int64_t since_ns; // the wall clock at the first of them
} pending_ticks;

typedef struct {
  _Atomic cpu_handle clock;
  _Atomic int64_t at_ns;
  _Atomic int64_t cpu_ns;
  _Atomic bool held_gvl;
} cpu_reading;

typedef struct {
  _Atomic VALUE context; // Qfalse until it is first noted
  _Atomic vm_fiber fiber;
  _Atomic uint32_t changes;
  _Atomic bool is_own;       // the thread entered its labels itself, so it notes every change to them
  _Atomic bool spans_fibers; // several of the thread's fibers may have labels of their own
  VALUE object;              // that fiber, marked so that no other gets its address
  VALUE first_context;       // the labels that were in force before the first note
} noted_labels;

typedef struct {
  vm_fiber fiber;
  VALUE object;               // marked, so that it can still be read after the thread switches away
  bool may_wait;              // it is a non-blocking fiber under a scheduler
  struct parked_fiber *entry; // from an earlier wait, or NULL
} running_fiber;

#if VM_HAS_GVL_HOOKS
typedef struct {
  _Atomic bool waiting;
  _Atomic int64_t suspended_ns;     // when it released the GVL
  _Atomic int64_t suspended_cpu_ns; // its CPU clock then, if that was read
  _Atomic int64_t ready_ns;         // when it asked for the GVL again; 0 if it has not, or it was free
  int64_t until_tick_ns;            // how much more time in short waits must pass before one is sampled
  int64_t after_tick_ns;            // the rest of the interval that this sample falls in
  int64_t stalled_at_job_ns;        // its time off the CPU with the GVL, as of its last late ticks
  quick_clock clock;                // read by the thread itself
} wait_state;
#else
// The lock in platform/gc_lock.h guards the fields up to `place_cpu_ns`.
typedef struct {
  bool wants_gvl;              // as of `waits_note_gvl_queue`
  int64_t looked_ns;           // its time up to this moment is in snapshots or in `stayed_ns`
  int64_t stayed_ns;           // how long it has gone on waiting since its last snapshot
  int64_t place_cpu_ns;        // its CPU clock at that snapshot; CPU_UNKNOWN if it is known to have left that wait
  _Atomic int64_t due_ns;      // when the ticker checks it next
  _Atomic int quiet_looks;     // consecutive checks that found it in the same wait
  _Atomic bool needs_copy;     // some window has yet to get the stack of that wait
  _Atomic int64_t lost_ns;     // time off the CPU between ticks that found it holding the GVL, not yet explained
  int64_t sleeps;              // its voluntary context switches at the last check, or -1
  int64_t off_cpu_ns;          // its time off the CPU then
  int64_t recorded_blocked_ns; // without snapshots: the reading of that meter up to which samples exist
} wait_state;
#endif

typedef struct {
  _Atomic int64_t ticked_ns; // the weight of its ticks in the GC since it last claimed GC time
  int claims_left;
} gc_claims;

typedef struct {
  uint64_t allocations;      // while the NEWOBJ hook was on
  _Atomic bool is_profiling; // it is in the profiler's own code, whose allocations do not count
} thread_allocations;

// The lock in platform/gc_lock.h guards this struct.
typedef struct {
  VALUE receiver;               // of its top frame at the last tick; only compared
  bool is_at_lock;              // whether that is a Mutex or a Monitor
  bool is_counted;              // the last tick found that it may be waiting for a holder
  int64_t owed_ns;              // how long it has done so since a holder was last charged
  _Atomic int64_t gvl_delay_ns; // the delay that it caused at ticks that got no snapshot
} delay_state;

typedef struct {
  wait_state wait;                // waits.h
  pending_ticks late_signals;     // late_ticks.h
  pending_ticks late_wall_ticks;  // late_ticks.h
  noted_labels labels;            // noted_labels.h
  queued_snapshots queued;        // snapshots.h, drain.h
  cpu_reading reading;            // activity.h
  running_fiber fiber;            // fibers.h
  uint32_t waiting_fibers;        // parked_fibers.h
  gc_claims gc;                   // gc_time.h
  thread_allocations allocations; // allocations.h
  delay_state delay;              // delays.h
} thread_states;
