// What the profiler's own Ruby threads need from C: a class that the sampler leaves out of profiles, and a sleep that
// can be ended without a lost wake-up (Native::Wakeup).
#pragma once

#include <ruby.h>
#include <stdbool.h>

#include "platform/wakeup.h"

void helper_thread_define(VALUE profiler, VALUE native);

// With the GVL; none of these calls Ruby.
bool helper_thread_is(VALUE thread);
// Helpers park while the program looks deadlocked, so that Ruby can say so. Any sign of life must wake them.
void helper_threads_wake(void);
// Anywhere.
bool helper_threads_parked(void);

// On the ticker: a thread of the program is running.
void helper_threads_note_progress(int64_t now_ns);
// `wakeup_wait` for a Ruby thread. It releases the GVL, counts an interrupt as a wakeup, and may raise.
// While the program runs, the deadline is put off, up to `latest_ns`: asking for the GVL interrupts the running thread,
// which throws its JIT frames into the interpreter.
bool helper_thread_wait(wakeup *waker, int64_t deadline_ns, int64_t latest_ns);

// Set at load. Runs without the GVL whenever a wait passes its deadline.
extern void (*helper_threads_on_timeout)(void);
