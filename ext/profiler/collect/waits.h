// The source that samples time without the GVL, and knows who holds it. It has two designs, of which a build has one:
// waits_by_hooks.c from Ruby 3.2 on, and waits_by_observer.c on 3.1.
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "collect/pending_ticks.h"

typedef enum { GVL_UNKNOWN, GVL_HELD, GVL_RELEASED, GVL_WANTED } gvl_state;

typedef struct {
  int64_t from_ns; // the slot of wall time that it stands for
  int64_t until_ns;
  int64_t now_ns;
  tracked_thread *holder; // of the GVL, or NULL
  bool is_exact;          // if not, it has to join the pending ticks
} wall_tick;

typedef struct {
  int64_t off_cpu_ns;   // the thread's time off the CPU since its first pending tick, or about that
  bool ran_without_gvl; // so ticks that landed in a collection were not the thread's own GC
} late_check;

// Set at load.
extern struct waits_listener {
  void (*on_resume)(void);                          // in the RESUMED hook, before the wait is counted
  void (*on_sampled)(void);                         // in that hook, after a wait has been sampled
  void (*drain)(void);                              // to record the snapshots so far
  void (*on_ended)(tracked_thread *thread);         // the observer found a thread without a stack; it may call Ruby
  void (*on_started)(VALUE thread);                 // in the STARTED hook, on Ruby 3.3 and later
  VALUE (*labels_of)(const tracked_thread *thread); // for a thread that may be in another Ractor
} waits_listener;

// Whether a helper thread has to call `waits_observe`. If so, waiting for the GVL cannot be told from being blocked.
extern const bool waits_need_observer;
// Waits for a tick, and samples the threads that wait. It calls Ruby. False if no tick came for a while.
bool waits_observe(void);

// Anywhere. NULL if no tracked thread holds the main Ractor's GVL, or if that is not known.
tracked_thread *waits_gvl_holder(void);
// Anywhere: GVL_HELD or GVL_RELEASED. With the observer, in the signal handler on `thread`: GVL_HELD or GVL_UNKNOWN.
gvl_state waits_gvl_state(const tracked_thread *thread);
// On the ticker. The first gives false if nothing has run lately, so that the ticker can park. The second reports time
// that the GVL's holder was runnable but off the CPU.
bool waits_on_wall_tick(const wall_tick *tick);
void waits_note_time_off_core(tracked_thread *holder, int64_t lost_ns);
// The ticker is about to start afresh, with another interval.
void waits_on_new_interval(void);

// For a new record, and again when a thread that was found before it began does begin.
void waits_begin(tracked_thread *thread, gvl_state gvl);
// In the job, on `thread`, which evidently holds the GVL. `just_bound` if the job has only now found its record.
void waits_on_job(tracked_thread *thread, bool just_bound);
// Before CPU samples are recorded: brings the meters up to the end of the thread's latest run, and finds out how much
// of its time off the CPU was spent waiting for a core.
void waits_check_meters(tracked_thread *thread);
// In the job. The first takes the ticker's pending ticks. The second does `waits_check_meters` for them.
taken_ticks waits_take_ticks(tracked_thread *thread);
late_check waits_check_late_ticks(tracked_thread *thread, taken_ticks ticks, int64_t now_ns);

// For a session that starts: the meters as they would be now.
thread_meters waits_peek(tracked_thread *thread, int64_t now_ns);
// Before a window ends, for another thread: reads its stack, if that takes Ruby. It can switch threads and raise.
void waits_prepare_cut(tracked_thread *thread);
// Brings the meters up to now, and samples the wait that the thread is in, which then goes on.
void waits_settle(tracked_thread *thread, int64_t now_ns);
// For a thread that has ended without a THREAD_END event. Stops its meters at that moment.
void waits_finish(tracked_thread *thread);
