// A scene is what the process is doing at one moment: its slow requests, its other busy threads, and its RSS.
// These functions run on the watchdog thread, except for the last.
#pragma once

#include "base/buffer.h"
#include "flight/record_file.h"

// These are the bits of `times`, which says which kinds of time the session measures.
enum { SCENE_CPU = 1, SCENE_WALL = 2 };

// Scans the process, and returns true if it has slow requests or busy threads. Call `scene_release` afterwards.
bool scene_scan(int64_t now_ns);
// Returns true if so little has changed since the previous scan that no new body is needed.
bool scene_is_unchanged(void);
// Encodes the record's body as a pprof. Time before `saved_ns` is left out, because a window already holds it.
bool scene_encode(int64_t saved_ns, unsigned times, buffer *body);
void scene_release(void);

// Fills `running` with the requests of the last scan that have not ended since.
void scene_list_running(record_status *status);
// Runs in the child, inside fork.
void scene_forget_parent(void);
