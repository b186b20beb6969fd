// Supports the profiler's own Ruby threads, the helpers. It defines a Thread class that the sampler leaves out of
// profiles, and a sleep that cannot miss a wakeup (Native::Wakeup).
#pragma once

#include <ruby.h>
#include <stdbool.h>

#include "platform/wakeup.h"

void helper_thread_define(VALUE profiler, VALUE native);

// These two need the GVL, and call no Ruby.
bool helper_thread_is(VALUE thread);
// Helpers park while the program looks deadlocked, so that Ruby can report the deadlock. Any sign of activity must wake
// them.
void helper_threads_wake(void);
// May run anywhere.
bool helper_threads_parked(void);

// Runs on the ticker, when it finds a thread of the program running.
void helper_threads_note_progress(int64_t now_ns);
// This is `wakeup_wait` for a Ruby thread. It releases the GVL, treats an interrupt as a wakeup, and may raise.
// While the program is running, the deadline is extended up to `latest_ns`. Asking for the GVL would interrupt the
// running thread, and that sends its JIT frames back to the interpreter.
bool helper_thread_wait(wakeup *waker, int64_t deadline_ns, int64_t latest_ns);

// It is set at load, and runs without the GVL whenever a wait passes its deadline.
extern void (*helper_threads_on_timeout)(void);
