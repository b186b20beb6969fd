// Notices libraries that SIGPROF would hurt, also ones that are loaded while we sample.
#pragma once

// At load.
void conflicts_init(void);
// With the GVL; safe in the job. Why signals are a bad idea in this process, or NULL.
const char *conflicts_find(void);
