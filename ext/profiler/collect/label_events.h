// Passes the events of threads/labels.h on to the sampler: label changes, endpoints, finished requests and queries.
#pragma once

// Call it once, at load.
void label_events_init(void);
