// Starts a thread of the profiler's own that Ruby does not know.
#pragma once

#include <pthread.h>

// Returns an errno, or 0. The thread takes none of the program's signals but SIGPROF: were that blocked, the signal
// that its own CPU time sets off would go to a sleeping thread of the program, and interrupt its system call.
int native_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
