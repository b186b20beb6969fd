// Writes a document as gzipped pprof. It compresses as it goes, so the plain bytes are never held whole.
// Needs no GVL, and only reads the document.
#pragma once

#include "base/buffer.h"
#include "pprof/document.h"

// False when out of memory. The caller clears `output` either way.
bool document_encode(const document *source, buffer *output);
