// The source that finds the threads of other Ractors. From then on they are sampled as any thread is: waits by the GVL
// hooks, and CPU by the ticker. It needs exact samples, and Ruby 3.3 or later.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// STARTED hook, on the thread that makes this one, with its GVL. It calls no Ruby.
void ractors_on_new_thread(VALUE thread);
