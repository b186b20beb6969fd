// Time without the GVL, on Ruby 3.2 and later. It needs no timer, so a parked thread costs nothing.
// The GVL hooks take time stamps. When a thread resumes, its stack is still the one that waited: a wait of an interval
// or more is always sampled, a shorter one with a chance in proportion to its length. The CPU clock then tells how much
// of the wait was work, such as a C call without the GVL or the kernel putting the thread to sleep.
// On Ruby 3.1 these functions do nothing.
#pragma once

#include "threads/threads.h"

// With the GVL. Both listeners run in the RESUMED hook: the first each time, before the wait is counted, and the second
// after a wait has been sampled.
void waits_start(void (*on_resume)(void), void (*on_sampled)(void));
void waits_stop(void);
// In a forked child.
void waits_forget_parent(void);

// With the GVL, for a new record: the thread is the calling one, or else waits, perhaps already for the GVL.
// A thread that was found before it began is first the one and then the other.
void waits_begin_running(tracked_thread *thread);
void waits_begin_waiting(tracked_thread *thread, bool wants_gvl);
// In the job. Ruby fires no RESUMED for a wait that was over before the thread let go of the GVL, which is common
// for M:N threads. And where RESUMED can run beside a collection, the wait is left to the job.
void waits_end_unannounced(tracked_thread *thread);
// With the GVL, on a thread whose record is about to go.
void waits_end_running(const tracked_thread *thread);

// With the GVL, for a thread that waits. Brings its meters up to the start of the wait, if its CPU clock was read then.
void waits_check_until_suspended(tracked_thread *thread);
// With the GVL, for another thread. Brings `meters` up to now, and gives no sample.
void waits_peek(const tracked_thread *thread, thread_meters *meters, int64_t now_ns);
// With the GVL, for another thread. Samples the wait so far, which then goes on.
void waits_settle(tracked_thread *thread, int64_t now_ns);
// With the GVL, for a thread that has ended. Stops its meters at that moment.
void waits_finish(tracked_thread *thread);
// With the GVL. Whether, since it was last asked, some thread has ended without a THREAD_END event.
bool waits_take_exits(void);

// On the ticker.
tracked_thread *waits_gvl_holder(void);
// On the ticker. Whether a thread has resumed since it was last asked.
bool waits_take_activity(void);
