// Time without the GVL on Ruby 3.1, which has no GVL hooks. At each tick a helper thread takes the GVL and looks at the
// other threads' stacks. It reads a stack again only when that thread's CPU clock has moved. Ticks at which a thread
// held the GVL do not count as waiting: the job tells us of those.
#pragma once

#include "threads/threads.h"

// At load, and again in a forked child.
void observer_init(void);
// With the GVL, for a new record.
void observer_begin(tracked_thread *thread);
// With the GVL, when the ticker starts afresh from now. Its last tick stood for a whole slot, which may not be over.
void observer_rewind(void);

// On the ticker. `fresh` if every earlier tick has been served. `holder` has the GVL, or is NULL if that is not known.
void observer_tick(int64_t now_ns, int64_t from_ns, int64_t until_ns, bool fresh, tracked_thread *holder);
// Anywhere. Ends the wait below.
void observer_wake(void);

// With the GVL, after a check of the thread's meters. If it has not slept since the last call, any time off the CPU was
// spent waiting for a core, and belongs to no wait.
void observer_count_sleeps(tracked_thread *thread);
// With the GVL: the ticks that found the thread holding the GVL do not count as waiting.
void observer_take_held_ticks(tracked_thread *thread);
// In the job, or as it is preempted: the thread held the GVL for the latest ticks, which stand for `held_ns`.
void observer_note_held(tracked_thread *thread, int64_t held_ns);
// With the GVL: gives the thread's waiting so far to the stack last seen.
void observer_settle(tracked_thread *thread, int64_t now_ns);
// With the GVL, before a session joins: a stack that its thread has left belongs to the earlier sessions alone.
void observer_forget_left_stacks(void);

// The rest call Ruby, so they can switch threads and raise.

// On the helper thread. False if no tick came for a while.
bool observer_await_tick(void);
// Looks at as many threads as the budget allows. `on_dead` gets each that turns out to have ended.
void observer_look(void (*on_dead)(tracked_thread *thread));
// Looks at one thread. False if it moved on meanwhile, or the record is no longer that thread's.
bool observer_look_at(tracked_thread *thread, int64_t until_ns);
