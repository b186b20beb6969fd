// Decides how much of a stack can be blamed for RSS growth. Only the ticker uses this.
//
// Page faults close to a snapshot may come from other code that ran in between, such as another line of the same loop.
// That code takes time to fault its pages in, so given enough snapshots, one will land in it. A frame is therefore
// blamed only if it was in enough snapshots in a row, counting those that had page faults on both sides.
#pragma once

#include "threads/threads.h"

// A snapshot's weight is the rate of page faults before it, in bytes per millisecond of CPU time. A thread that does
// nothing else reaches 2 to 4 MiB. So for each COMMON_FRAMES_WEIGHT, two to four snapshots land in the code that grows.
enum { COMMON_FRAMES_WEIGHT = 8 << 20, MOST_SNAPSHOT_WEIGHT = 2 << 20 };

// Returns how many of a snapshot's frames, from the root, can be blamed if page faults follow it too.
int common_frames_count(const tracked_thread *thread, const raw_frame *frames, int depth, int64_t weight);
// Says that page faults did follow the thread's last snapshot.
void common_frames_confirm(const tracked_thread *thread);
