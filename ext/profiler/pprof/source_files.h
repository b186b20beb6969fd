// Records in a document's comments what only the profiled machine knows about its source files: which are in a
// library, and a digest of each sampled line of the others. No source text is stored. docs/formats.md has the format.
// Reads files, so call it without the GVL.
#pragma once

#include "pprof/document.h"

// `libraries` holds pairs of a kind and a directory, each terminated by a NUL. A file that has changed since
// `unchanged_since_ns` (since the Unix epoch) may differ from the code that ran, so it gets no digests.
void source_files_describe(document *target, const char *libraries, size_t length, int64_t unchanged_since_ns);
