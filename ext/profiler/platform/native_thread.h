// Starts a native thread that Ruby does not know about.
#pragma once

#include <pthread.h>

// Returns an errno, or 0. The thread blocks every signal except SIGPROF. If it blocked that too, a SIGPROF caused by
// its own CPU time would go to a sleeping thread of the program, and interrupt that thread's system call.
int native_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
