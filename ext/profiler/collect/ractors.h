// Finds the threads of other Ractors. They are then sampled like any thread: waits by the GVL hooks, and CPU time by
// the ticker. This needs exact samples, and Ruby 3.3 or later.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// Runs in the STARTED hook, on the thread that creates `thread`, with its GVL. It calls no Ruby.
void ractors_on_new_thread(VALUE thread);
