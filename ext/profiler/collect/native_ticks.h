// A source of C stacks, read in the signal handler while some session wants native frames. They wait in a list until
// the sample of their thread is made. Those of threads that are not tracked become samples of their own.
#pragma once

#include "threads/threads.h"

// Anywhere.
bool native_ticks_wanted(void);
// Signal handler. Adds the C stack to one of the thread's lists. False if no session wants it.
bool native_ticks_capture(const tracked_thread *thread, capture_list *list, const void *context);
// Signal handler, on a thread that is not tracked.
void native_ticks_capture_other(bool on_ruby_thread, const void *context);
