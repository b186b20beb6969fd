// Makes the program's busy threads pass the GVL on early. Without that, a helper thread waits 100 ms for each of them
// whenever it needs the GVL back, which is too long when a client or the process's exit is waiting for it.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// At load. Defines Native.hurrying, which repeats the request for as long as its block runs.
void gvl_yield_define(VALUE native);

// On a native thread. The thread that holds the GVL passes it on, once. A request can be lost, so repeat it.
void gvl_yield_request(void);
void gvl_yield_cancel(void);
// Whether that thread has passed the GVL on, and wants it back. Ruby says that such a thread sleeps.
bool gvl_yield_includes(VALUE thread);

// Inside fork, in the child.
void gvl_yield_after_fork(void);
