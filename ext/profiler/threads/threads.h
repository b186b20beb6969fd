// A record for each Ruby thread of the main Ractor while the sampler runs.
// Records are reused and never freed, so a signal handler, a GVL hook or the ticker can hold a stale pointer safely.
// Those touch only the atomic fields, and never the Thread object, which the GC may be moving. All other fields, and
// all functions not marked otherwise, need the GVL and must not run beside another Ractor's collection.
#pragma once

#include <pthread.h>
#include <ruby.h>
#include <stdatomic.h>

#include "platform/quick_clock.h"
#include "platform/vm_stack.h"
#include "threads/meters.h"
#include "threads/run_delay.h"
#include "unwind/captures.h"

// Ticks that the job has yet to serve, as the time that they stand for.
typedef struct {
  _Atomic int64_t total_ns;
  _Atomic int64_t marking_ns; // the parts of that which landed in the garbage collector
  _Atomic int64_t sweeping_ns;
  _Atomic int64_t since_ns; // wall clock at the first of them; ticker only
} pending_ticks;

// Ruby 3.2 and later: see collect/waits.h.
typedef struct {
  _Atomic bool waiting;
  _Atomic bool exited;              // it ended by an exception or a kill, which fires no THREAD_END
  _Atomic int64_t suspended_ns;     // when it released the GVL
  _Atomic int64_t suspended_cpu_ns; // its CPU clock then, if that was read
  _Atomic int64_t ready_ns;         // when it asked for the GVL again; 0 if it has not, or it was free
  int64_t until_tick_ns;            // short waits still to pass before one is sampled
  int64_t after_tick_ns;            // what is left of that tick's slot
  capture_list captures;            // C stacks that SIGPROF found during the wait
  quick_clock clock;                // read by the thread itself
} wait_state;

// Ruby 3.1: see collect/observer.h.
typedef struct {
  int64_t sampled_until_ns;      // its time up to here has been given to samples
  int64_t still_until_ns;        // its last seen stack holds up to here
  int64_t seen_cpu_ns;           // its CPU clock at that look; CPU_UNKNOWN once it has run
  _Atomic int64_t tick_ns;       // the last tick at which the ticker read its CPU clock
  _Atomic int64_t tick_cpu_ns;   // that reading
  _Atomic int quiet_looks;       // looks in a row that found it unmoved
  int64_t sleeps;                // its voluntary context switches when it last counted them, or -1
  int64_t off_cpu_ns;            // its time off the CPU then
  _Atomic int64_t held_ns;       // what the ticks that found it holding the GVL stand for
  _Atomic int64_t held_until_ns; // the end of the last of them
  _Atomic int64_t lost_ns;       // its time off the CPU between such ticks
  int64_t suspected_burn_ns;     // CPU that it may have burnt without the GVL at that stack
  bool sampled_since_count;      // whether it has been sampled as waiting since then
  bool burns_without_gvl;        // so ticks during another thread's collection are not its own GC
  uint32_t stacks_left;          // how often it was found to have left the stack last seen
} observed_state;

typedef struct tracked_thread {
  _Atomic VALUE thread;        // 0 while the record is free
  _Atomic vm_thread vm_thread; // likewise
  int64_t id;                  // the Thread's object_id
  uint32_t origin;             // a hash of where its block is written; 0 if it began before the sampler
  uint32_t slot;               // the record's own number
  uint64_t allocations;        // while the NEWOBJ hook was on
  bool is_profiling;           // it is in the profiler's own code, whose allocations do not count
  struct tracked_thread *_Atomic next_in_bucket;
  struct session *only_for; // set in a copy, whose samples go to that session alone
  _Atomic int watchers;     // sessions that cover it

  _Atomic bool bound;               // whether `native` is where it runs
  _Atomic bool migrates;            // it shares native threads with others
  _Atomic pthread_t native;         // written before `bound`
  _Atomic cpu_handle handle;        // its CPU clock
  _Atomic cpu_handle native_clock;  // that of the native thread where it last ran
  _Atomic int64_t published_cpu_ns; // its own latest reading, for when others cannot read that clock

  thread_meters meters;
  run_delay run_delay;
  pending_ticks signalled; // by SIGPROF
  capture_list captures;   // the C stacks at those
  pending_ticks watched;   // by the ticker, while it held the GVL
  int64_t stalled_at_job_ns;
  int64_t held_cpu_at_claim_ns; // these two belong to collect/gc_time.h
  int claims_left;

  VALUE context; // the labels of `context_fiber`, for snapshots that are drained after it has been left
  _Atomic vm_fiber context_fiber;

  VALUE seen_stack;   // its stack as another thread last read it (before Ruby 3.3), or nil
  VALUE seen_context; // its labels then
  wait_state wait;
  observed_state observed;
} tracked_thread;

// At load.
// `on_native_exit` runs as a native thread that was bound ends, while its stack is still there.
void threads_init(void (*on_native_exit)(void *unused));
bool threads_share_native_threads(void);
void threads_mark(void);
size_t threads_bytes(void);

// NULL at the limit of 65,536, or out of memory. Calls no Ruby.
tracked_thread *threads_add(VALUE thread, int64_t id, cpu_handle handle);
void threads_remove(tracked_thread *self);
void threads_clear(void);
// A copy that can be brought up to date without changing the record. It has no C stacks.
void threads_copy(tracked_thread *copy, const tracked_thread *self);

// Anywhere. Slots count from 0; a free one gives NULL.
uint32_t threads_count(void);
uint32_t threads_slot_count(void);
tracked_thread *threads_at(uint32_t slot);

// Anywhere. NULL for a thread that is not tracked; without the GVL, rarely also while another is being removed.
tracked_thread *threads_find(VALUE thread);
tracked_thread *threads_find_by_vm_thread(vm_thread thread);
// Anywhere, a signal handler included. NULL until the thread is bound.
tracked_thread *threads_of_this_native_thread(void);
// Anywhere. Goes by the CPU clock, as Ruby cannot be asked: before 3.3, a native thread that is between two Ruby
// threads still points to the freed one.
tracked_thread *threads_unbound_on_this_native_thread(void);
// Anywhere. Whether some thread that began before the sampler has yet to run.
bool threads_any_unbound(void);

// On the thread itself: ties it to the calling native thread.
void threads_bind(tracked_thread *self);
// The calling thread's record, bound; NULL if it is not tracked, as in another Ractor.
tracked_thread *threads_current(void);

// On the thread itself, with or without the GVL.
int64_t threads_own_cpu_ns(tracked_thread *self);
// Anywhere. May be stale or unknown.
int64_t threads_other_cpu_ns(const tracked_thread *self);
// Anywhere, on each CPU tick, for `self` or for no tracked thread. It keeps the weaker CPU clocks going.
void threads_note_cpu_tick(tracked_thread *self);
