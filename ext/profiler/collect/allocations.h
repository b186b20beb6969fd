// The source of allocation samples.
#pragma once

#include <stdbool.h>

// Needs the main Ractor's GVL. While this is on, allocations are taken to be the profiler's own, and are neither
// counted nor sampled.
void allocations_ignore(bool on);
