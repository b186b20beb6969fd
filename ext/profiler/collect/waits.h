// Samples time without the GVL, and tracks which thread holds it. From Ruby 3.2 on, the GVL hooks time each wait
// (waits_by_hooks.c). Ruby 3.1 has no such hooks, so there the ticker checks waiting threads too (waits_by_ticker.c).
// Everything here needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include "threads/threads.h"

typedef enum { GVL_HELD, GVL_RELEASED, GVL_WANTED } gvl_state;

// It is set at load. Only the GVL hooks call these functions.
extern struct waits_listener {
  void (*on_resume)(void);          // in the RESUMED hook, about once for each tick or sampled wait
  void (*on_started)(VALUE thread); // in the STARTED hook, on Ruby 3.3 and later
} waits_listener;

// May run anywhere. Returns NULL if no tracked thread holds the main Ractor's GVL. On Ruby 3.1 this function and the
// next need `vm_stacks_are_read`, and otherwise return NULL and false.
tracked_thread *waits_gvl_holder(void);
// May run anywhere, for a thread of any Ractor.
bool waits_holds_gvl(const tracked_thread *thread);
// These two need platform/gc_lock.h. The second returns whether a thread without the GVL is waiting for it. On Ruby
// 3.1, the answer dates from the last call of the first.
void waits_note_gvl_queue(void);
bool waits_wants_gvl(const tracked_thread *thread);

typedef struct {
  bool is_busy; // something has run recently, so the ticker must not park
  bool needs_job;
} waits_tick_outcome;

// These two run on the ticker. The first runs before the snapshot of a thread that holds the GVL, and `lost_ns` is the
// time that it has been runnable but off the CPU since the last tick. The second runs at the end of each tick.
void waits_on_held_tick(tracked_thread *holder, int64_t lost_ns);
waits_tick_outcome waits_on_wall_tick(const tracked_thread *holder, int64_t slot_ns);

// Call it for a new record, and again when a thread begins that was already tracked before it began.
void waits_begin(tracked_thread *thread, gvl_state gvl);
// Runs in the job, on `thread`, which therefore holds the GVL. `just_bound` says that this job is the first to find the
// thread's record.
void waits_on_job(tracked_thread *thread, bool just_bound);

// Call it before the thread's snapshots are drained. It brings the meters up to the last moment that the thread ran,
// and works out how much of its time off the CPU was spent waiting for a core. Returns the blocked time on the meters
// that belongs to a wait which is still going on.
int64_t waits_check_meters(tracked_thread *thread);
// Does the same before late ticks are sampled. Returns the time off the CPU that they may stand for.
int64_t waits_check_at_late_ticks(tracked_thread *thread);
// Call it next, with the weight of the late ticks that found the thread asleep. Returns the part that the caller still
// has to sample.
int64_t waits_place_late_sleep(tracked_thread *thread, int64_t asleep_ns);

// These three need platform/gc_lock.h too, and the thread's snapshots must have been drained.
// Returns the meters as they would be now, for a session that is starting.
thread_meters waits_peek(tracked_thread *thread, int64_t now_ns);
// Brings the meters up to now, and samples the thread's current wait without ending it.
void waits_settle(tracked_thread *thread, int64_t now_ns);
// Stops the meters of a thread that has ended without a THREAD_END event, at the moment that it ended.
void waits_finish(tracked_thread *thread);
