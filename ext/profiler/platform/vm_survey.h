// The survey fills in platform/vm_layout.h by experiment, and confirms that we read stacks, fibers and Ractors as Ruby
// does. It uses no private header. A part that fails stays off, and the profiler uses the public API instead.
#pragma once

// Call it before each session, with the GVL, in the main Ractor. It runs only the parts that have not yet passed or
// failed. Those run Ruby code, so it can switch threads and raise.
void vm_survey(void);
