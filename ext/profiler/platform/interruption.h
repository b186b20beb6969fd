// What a signal did to the code that it landed on.
#pragma once

#include <stdbool.h>

// Signal handler. Whether a system call is about to fail with EINTR. `context` is a ucontext_t.
// Only Linux on x86-64 can tell.
bool interruption_broke_call(const void *context);
