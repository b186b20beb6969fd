// Gives C stacks to the CPU time of threads that Ruby does not know. Needs the GVL, and calls no Ruby.
#pragma once

#include "store/recording.h"

// In the job, and before a window ends: hands what the signals saw to the sessions, as rows that have no CPU time yet.
void native_others_collect(void);
// As a window ends: shares the time among those rows. Gives how much they took.
int64_t native_others_charge(recording *window, int64_t cpu_ns);
