// Passes on what threads/labels.h reports: changes of labels, endpoints, finished requests and queries.
#pragma once

// At load.
void label_events_init(void);
