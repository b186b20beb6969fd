// Records samples of objects, malloc blocks and RSS growth in a session's window and live heap.
// Everything here needs the GVL and calls no Ruby. `thread` is an index in the window's table of threads.
#pragma once

#include "session/sample.h"

void memory_samples_record_object(session *target, uint32_t thread, const sample *seen);
// `thread` is THREAD_OTHER for a thread that Ruby does not know.
void memory_samples_record_block(session *target, uint32_t thread, const sample *seen);
void memory_samples_record_growth(session *target, uint32_t thread, const sample *seen);
