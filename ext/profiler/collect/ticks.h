// Where the ticks of the two triggers arrive. Each goes to collect/exact_ticks.h if it can. Otherwise it joins the
// pending ticks, and collect/late_ticks.h samples it at the next safepoint.
#pragma once

#include "threads/threads.h"

// Signal handler.
void ticks_on_signal(void *context);
// On the ticker. See `ticker_listener`.
bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns);
