// Sets the triggers to what the running sessions ask for: the finest interval that their overhead targets allow, and
// SIGPROF where it is safe. Needs the GVL, and calls no Ruby.
#pragma once

#include <stdbool.h>

// Before the first session of a run, and after the last.
void pacing_start(void);
void pacing_stop(void);
// After the sessions have changed, before any clock is read.
void pacing_choose_clock(void);
// After the sessions have changed, or `pacing_review` has asked for it. Not in a GVL hook.
void pacing_retune(void);
// Now and then, also in the RESUMED hook. Measures the overhead, and gives whether the triggers need retuning.
bool pacing_review(void);

// What paces the CPU samples of the latest run and, if that is not what was asked for, why.
const char *pacing_trigger_name(void);
const char *pacing_timer_name(void);
const char *pacing_trouble(void);
