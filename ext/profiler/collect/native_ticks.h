// Native frames, from the signal to the sessions that asked for them. This folder is best read in this order:
//   unwinder, over eh_frame, unwind_rules and peek    walks a C stack
//   c_stack, with landmarks                           leaves out the interpreter
//   native_ticks, captures                            keep the stacks until a safepoint
//   native_samples, native_others, weave              share out the time, and join them to Ruby's stack
//   native_names, over symbols and libraries          name the addresses, at a flush
// native_support says whether this build and this system can do it. If not, the rest does nothing.
#pragma once

#include "threads/threads.h"

// Signal handler. Adds the C stack to one of the thread's lists. False if no session wants it.
bool native_ticks_capture(const tracked_thread *thread, capture_list *list, const void *context);
// Signal handler, on a thread that is not tracked.
void native_ticks_capture_other(bool on_ruby_thread, const void *context);

// The rest needs the GVL, and calls no Ruby.

// After a session has started or ended: stacks are read only while one wants them.
void native_ticks_follow_sessions(void);
// What threads that are not tracked have been seen doing. The caller releases it.
capture *native_ticks_take_others(void);
// How many ticks have found no room for their stack since the last call.
uint64_t native_ticks_take_lost(void);
// The CPU time between two signals.
int64_t native_ticks_period_ns(void);

// Inside fork.
void native_ticks_forget_parent(void);
