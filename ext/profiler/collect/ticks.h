// Receives the ticks of the two triggers. Each tick takes a snapshot if it can, and otherwise becomes a late tick.
#pragma once

#include "threads/threads.h"

// Runs in the signal handler.
void ticks_on_signal(void *context);
// Runs on the ticker. See `ticker_listener`.
bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns);
