// Makes the program's busy threads yield the GVL early. Otherwise a helper thread waits 100 ms for each of them
// whenever it needs the GVL, which is too long when a client or the process's exit is waiting for the helper.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// Call it once, at load. It defines Native.hurrying, which repeats the request for as long as its block runs.
void gvl_yield_define(VALUE native);

// Runs on a native thread. Asks the thread that holds the GVL to yield it once. A request can be lost, so repeat it.
void gvl_yield_request(void);
void gvl_yield_cancel(void);
// Returns whether the thread has yielded the GVL on request and wants it back. Ruby reports such a thread as sleeping.
bool gvl_yield_includes(VALUE thread);

// Runs in the child, inside fork.
void gvl_yield_after_fork(void);
