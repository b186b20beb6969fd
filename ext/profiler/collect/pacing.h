// Configures the triggers for the running sessions: the shortest interval that their overhead targets allow, and
// SIGPROF where it is safe. Everything here needs the GVL and calls no Ruby.
#pragma once

#include <stdbool.h>

// Call the first before the sampler's first session starts, and the second after its last one stops.
void pacing_start(void);
void pacing_stop(void);
// Call it after the sessions have changed, and before any clock is read.
void pacing_choose_clock(void);
// Call it after the sessions have changed, or when `pacing_review` asks for it. It must not run in a GVL hook.
void pacing_retune(void);
// Call it periodically. It may run in the RESUMED hook. It measures the overhead, and returns whether the triggers need
// retuning.
bool pacing_review(void);

// These return what triggers the CPU samples of the latest run and, if that is not what was asked for, the reason.
const char *pacing_trigger_name(void);
const char *pacing_timer_name(void);
const char *pacing_trouble(void);
