// Fills in platform/vm_layout.h by experiment, and confirms that we read stacks, fibers and Ractors as Ruby does.
// No private header is used. A part that fails stays off, and the profiler then uses the public API in its place.
#pragma once

// With the GVL, in the main Ractor, before each session. It only works on what earlier calls had to put off. It runs
// Ruby code then, so it can switch threads and raise.
void vm_survey(void);
