// Reads pprof, gzipped or not, from anyone. Needs no GVL.
#pragma once

#include "pprof/document.h"

// Fills a new document. Input that is bad, or past a limit of input_limits.h, makes the document fail with the cause.
void document_decode(document *target, const uint8_t *bytes, size_t length);
