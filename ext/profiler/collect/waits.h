// The source that samples time without the GVL, and knows who holds it. From Ruby 3.2 on, the GVL hooks time each wait
// (waits_by_hooks.c). Ruby 3.1 has no such hooks, so there the ticker looks at waiting threads too (waits_by_ticker.c).
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "threads/threads.h"

typedef enum { GVL_HELD, GVL_RELEASED, GVL_WANTED } gvl_state;

// Set at load. Only the GVL hooks call these.
extern struct waits_listener {
  void (*on_resume)(void);          // in the RESUMED hook, about once for each tick or sampled wait
  void (*on_started)(VALUE thread); // in the STARTED hook, on Ruby 3.3 and later
} waits_listener;

// Anywhere. NULL if no tracked thread holds the main Ractor's GVL. On Ruby 3.1 these two need `vm_stacks_are_read`, and
// otherwise give NULL and false.
tracked_thread *waits_gvl_holder(void);
// Anywhere. For a thread of any Ractor.
bool waits_holds_gvl(const tracked_thread *thread);
// With platform/gc_lock.h. The second says whether a thread without the GVL is ready to run. On Ruby 3.1, that is as of
// the last call of the first.
void waits_note_gvl_queue(void);
bool waits_wants_gvl(const tracked_thread *thread);

typedef struct {
  bool is_busy; // something has run lately, so the ticker must not park
  bool needs_job;
} waits_tick_outcome;

// On the ticker. The first comes before the snapshot of a thread that holds the GVL, with the time that it has been
// runnable but off the CPU since the last tick. The second comes at the end of each tick.
void waits_on_held_tick(tracked_thread *holder, int64_t lost_ns);
waits_tick_outcome waits_on_wall_tick(const tracked_thread *holder, int64_t slot_ns);

// For a new record, and again when a thread that was found before it began does begin.
void waits_begin(tracked_thread *thread, gvl_state gvl);
// In the job, on `thread`, which evidently holds the GVL. `just_bound` if the job has only now found its record.
void waits_on_job(tracked_thread *thread, bool just_bound);

// Before snapshots are drained: brings the meters up to the end of the thread's latest run, and finds out how much of
// its time off the CPU was spent waiting for a core. Gives the blocked time on them that belongs to a wait which is
// still going on.
int64_t waits_check_meters(tracked_thread *thread);
// The same before late ticks are sampled. Gives the time off the CPU that they may stand for.
int64_t waits_check_at_late_ticks(tracked_thread *thread);
// After that: some of them found the thread asleep. Gives the part that is left for the caller to sample.
int64_t waits_place_late_sleep(tracked_thread *thread, int64_t asleep_ns);

// These three need platform/gc_lock.h too, and the thread's snapshots must have been drained.
// For a session that starts: the meters as they would be now.
thread_meters waits_peek(tracked_thread *thread, int64_t now_ns);
// Brings the meters up to now, and samples the wait that the thread is in, which then goes on.
void waits_settle(tracked_thread *thread, int64_t now_ns);
// For a thread that has ended without a THREAD_END event. Stops its meters at that moment.
void waits_finish(tracked_thread *thread);
