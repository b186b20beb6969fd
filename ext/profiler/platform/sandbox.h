// Runs code that reads the VM's memory while Ruby's threads may be changing or freeing it. The code runs in a child
// that shares our memory, as posix_spawn's does, but has its own signal handlers. A fault there cannot reach the
// program or Ruby's handlers. The child sends no SIGCHLD, and `wait` does not see it.
//
// The code must not allocate or take a lock, since it can be ended at any instruction. Only Linux has this.
#pragma once

#include <stdbool.h>

// On a thread that Ruby does not know, one call at a time. Returns once `run` has ended, or has used a second.
// False if there was no child to be had.
bool sandbox_run(void (*run)(void *data), void *data);
// Inside the sandbox. False if `step` faulted.
bool sandbox_try(void (*step)(void *data), void *data);
// Inside the sandbox. How many steps have faulted so far.
int sandbox_faults(void);
