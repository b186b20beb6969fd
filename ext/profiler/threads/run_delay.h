// Separates waiting for a core from other time off the CPU, by reading the thread's total time in the kernel's run
// queue, its run delay. That is slow to read, so it is read often only while the machine is crowded.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "platform/clock.h"
#include "threads/meters.h"

// The state of one thread.
typedef struct {
  int64_t total_ns;   // the last reading, or CPU_UNKNOWN
  int64_t read_at_ns; // when it was read
  int64_t stalled_ns; // these two are the meters at that reading
  int64_t waits_ns;
  int64_t in_waits_ns;       // run delay during waits that has not been moved to TIME_QUEUED yet
  int64_t in_waits_of_ns;    // the length of those waits
  int64_t placed_blocked_ns; // these two are the meters when run delay was last moved
  int64_t placed_gvl_wait_ns;
} run_delay;

// Call it for a new thread record. The first reading is deferred, unless `read_now` is set or the machine is crowded.
void run_delay_start(run_delay *self, const thread_meters *meters, cpu_handle thread, bool read_now);

// Call it when the thread resumes on a native thread that may be a different one, or may have run other threads.
void run_delay_restart(run_delay *self, const thread_meters *meters, cpu_handle thread);

// Call it after a check of the meters. It moves stalls that were really preemption to TIME_PREEMPTED.
void run_delay_review(run_delay *self, thread_meters *meters, cpu_handle thread);
// Call it after `run_delay_review`, when a wait is sampled. It returns the fraction of the reviewed waits that was run
// delay, and moves that fraction of the waits since its last call to TIME_QUEUED.
double run_delay_place_in_waits(run_delay *self, thread_meters *meters);

// Returns the run delay since the last reading, or 0 if that is not known.
int64_t run_delay_take_ns(run_delay *self, const thread_meters *meters, cpu_handle thread);
// Notes that the thread has waited this long for a core since the last reading or note.
void run_delay_note(run_delay *self, int64_t now_ns, int64_t delay_ns);
// Returns whether some thread has recently had to wait for a core.
bool run_delay_is_crowded(int64_t now_ns);
