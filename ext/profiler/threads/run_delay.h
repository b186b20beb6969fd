// Tells waiting for a core from other time off the CPU, by the kernel's total for the thread.
// That total is slow to read, so it is read often only while the machine is crowded. Needs the GVL, and calls no Ruby.
#pragma once

#include "platform/clock.h"
#include "threads/meters.h"

// One thread's.
typedef struct {
  int64_t total_ns;   // the last reading, or CPU_UNKNOWN
  int64_t read_at_ns; // when that was made
  int64_t stalled_ns; // the meters then
  int64_t waits_ns;
  int64_t in_waits_ns;       // delay that fell in waits, and has not been placed yet
  int64_t in_waits_of_ns;    // the length of those waits
  int64_t placed_blocked_ns; // the meters when delay was last placed
  int64_t placed_gvl_wait_ns;
} run_delay;

// For a new record. Unless `read_now` or the machine is crowded, the first reading is put off.
void run_delay_start(run_delay *self, const thread_meters *meters, cpu_handle thread, bool read_now);

// The thread goes on, perhaps on another native thread, or on one that has run others meanwhile.
void run_delay_restart(run_delay *self, const thread_meters *meters, cpu_handle thread);

// After a check of the meters. Moves stalls that were really waits for a core to TIME_PREEMPTED.
void run_delay_review(run_delay *self, thread_meters *meters, cpu_handle thread);
// After that, as a wait is sampled. Moves the same share of the waits since the last such call to TIME_QUEUED, and
// gives that share as a fraction.
double run_delay_place_in_waits(run_delay *self, thread_meters *meters);

// The delay since the last reading, or 0 if that is not known.
int64_t run_delay_take_ns(run_delay *self, const thread_meters *meters, cpu_handle thread);
// The thread has waited this long for a core since the last reading or note.
void run_delay_note(run_delay *self, int64_t now_ns, int64_t delay_ns);
// Whether some thread has lately had to wait for a core.
bool run_delay_is_crowded(int64_t now_ns);
