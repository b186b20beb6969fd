// Finds out by experiment where this Ruby keeps its stacks, and confirms that platform/vm_stack.h and
// platform/vm_frames.h read them as Ruby does. No private header is used, so an unknown Ruby merely fails the survey.
#pragma once

#include <stdbool.h>

// With the GVL, in the main Ractor. The first call runs Ruby code, so it can switch threads and raise.
bool vm_survey_passes(void);
