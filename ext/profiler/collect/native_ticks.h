// Captures C stacks in the signal handler while some session wants native frames. A capture stays in a list until its
// thread's sample is recorded. The captures of untracked threads become samples of their own.
#pragma once

#include "threads/threads.h"

// May run anywhere.
bool native_ticks_wanted(void);
// Runs in the signal handler. Adds the C stack to one of the thread's lists. Returns false if no session wants it.
bool native_ticks_capture(const tracked_thread *thread, capture_list *list, const void *context);
// Runs in the signal handler, on a thread that is not tracked.
void native_ticks_capture_other(bool on_ruby_thread, const void *context);
