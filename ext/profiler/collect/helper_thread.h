// What the profiler's own Ruby threads need from C: a class that the sampler leaves out of profiles, and a sleep that
// can be ended without a lost wake-up (Native::Bell).
#pragma once

#include <ruby.h>
#include <stdbool.h>

void helper_thread_define(VALUE profiler, VALUE native);

// With the GVL; none of these calls Ruby.
bool helper_thread_is(VALUE thread);
// Helpers park while the program looks deadlocked, so that Ruby can say so. Any sign of life must wake them.
bool helper_threads_parked(void);
void helper_threads_wake(void);
