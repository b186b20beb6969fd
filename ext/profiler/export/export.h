// Writes a finished recording into a pprof document. It needs no GVL, and reads no Ruby object.
#pragma once

#include "export/frame_names.h"
#include "store/recording.h"

// `names` has an entry for each of the recording's frames. False when out of memory.
bool export_recording(recording *window, const named_frame *names, document *target);
