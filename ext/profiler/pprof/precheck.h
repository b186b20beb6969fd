// Checks uncompressed pprof bytes before they are decoded: the top-level fields must be complete, of the right wire
// types, and within the limits. It allocates nothing, and needs no GVL.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Returns NULL if the bytes pass, or else the reason why they do not.
const char *precheck_profile(const uint8_t *bytes, size_t length);
