// What the process is doing at one moment: its slow requests, its other busy threads, and its RSS.
// Everything here runs on the watchdog's thread.
#pragma once

#include "base/buffer.h"
#include "flight/record_file.h"

// The bits of `times`, which says what the session measures.
enum { SCENE_CPU = 1, SCENE_WALL = 2 };

// Looks at the process. True if it has requests or busy threads. Call `scene_release` afterwards.
bool scene_look(int64_t now_ns);
// Whether the body would say the same as after the look before.
bool scene_is_unchanged(void);
// The record's body, a pprof. It leaves out the time up to `saved_ns`, which is in a window.
bool scene_encode(int64_t saved_ns, unsigned times, buffer *body);
void scene_release(void);

// Fills `running` with the requests of the last look that have not ended since.
void scene_list_running(record_status *status);
// Inside fork.
void scene_forget_parent(void);
