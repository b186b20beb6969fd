// What a window knows of memory beside its samples: RSS over time, the live heap's size at both ends, and each sample
// type's sampling error. pprof has no place for these but a comment, which its tools hide if it begins with "#".
// docs/formats.md describes the text, and lib/profiler/profile/documents/memory_window.rb reads it. Needs no GVL.
#pragma once

#include "pprof/document.h"
#include "store/recording.h"

// `type_name` gives the name of a sample type.
void memory_comment_add(document *target, const recording *window, const char *(*type_name)(value_type));
