// Writes a window's memory figures that are not samples: RSS over time, the live heap's size at the start and the end,
// and each sample type's sampling error. pprof can store these only in a comment, which its tools hide if it begins
// with "#".
// docs/formats.md describes the text, and lib/profiler/profile/documents/memory_window.rb reads it. It needs no GVL.
#pragma once

#include "pprof/document.h"
#include "store/recording.h"

// `type_name` returns the name of a sample type.
void memory_comment_add(document *target, const recording *window, const char *(*type_name)(value_type));
