// Puts samples of objects, malloc blocks and RSS growth into a session's window and live heap.
// Needs the GVL, and calls no Ruby. `thread` is a number in the window.
#pragma once

#include "session/sample.h"

void memory_samples_record_object(session *target, uint32_t thread, const sample *seen);
// `thread` is THREAD_OTHER for a thread that Ruby does not know.
void memory_samples_record_block(session *target, uint32_t thread, const sample *seen);
void memory_samples_record_growth(session *target, uint32_t thread, const sample *seen);
