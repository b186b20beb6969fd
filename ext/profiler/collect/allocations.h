// The source of allocation samples.
#pragma once

#include <stdbool.h>

// With the main Ractor's GVL. While this is on, what is allocated is the profiler's, and is neither counted nor
// sampled.
void allocations_ignore(bool on);
