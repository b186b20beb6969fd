// Where the ticks of the two triggers arrive. Each takes a snapshot if it can, and otherwise becomes a late tick.
#pragma once

#include "threads/threads.h"

// Signal handler.
void ticks_on_signal(void *context);
// On the ticker. See `ticker_listener`.
bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns);
