// Runs code that reads the VM's memory while Ruby's threads may be changing or freeing it. The code runs in a child
// process that shares our memory, as posix_spawn's does, but has its own signal handlers. So a fault there cannot reach
// the program or Ruby's handlers. The child sends no SIGCHLD, and `wait` does not see it.
//
// The code must not allocate or take a lock, because it can be ended at any instruction. The sandbox needs Linux.
#pragma once

#include <stdbool.h>

// Call it on a thread that Ruby does not know about, one call at a time. It returns when `run` has ended, or after one
// second of wall time. Returns false if the child could not be created.
bool sandbox_run(void (*run)(void *data), void *data);
// Call it inside the sandbox. Returns false if `step` faulted.
bool sandbox_try(void (*step)(void *data), void *data);
// Call it inside the sandbox. Returns the number of steps that have faulted so far.
int sandbox_faults(void);
