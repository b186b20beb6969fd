// Keeps text valid UTF-8, which strict pprof readers insist on. Needs no GVL.
#pragma once

#include "base/buffer.h"

// How many of the leading bytes are whole, valid characters.
size_t utf8_valid_length(const char *bytes, size_t length);
// Appends the text with U+FFFD in place of each invalid byte. False when out of memory.
bool utf8_scrub(buffer *output, const char *bytes, size_t length);
