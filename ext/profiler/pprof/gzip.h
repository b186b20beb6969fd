// Gzip streams over zlib. Needs no GVL.
#pragma once

#include "base/buffer.h"

#define ZLIB_CONST
#include <zlib.h>

// Both are false when out of memory. Call `deflateEnd` once `gzip_begin` has succeeded.
bool gzip_begin(z_stream *stream);
bool gzip_write(z_stream *stream, const buffer *input, bool last, buffer *output);

typedef enum { GZIP_OK, GZIP_TRUNCATED, GZIP_DAMAGED, GZIP_TOO_LARGE, GZIP_OUT_OF_MEMORY } gzip_result;

bool gzip_detect(const uint8_t *bytes, size_t length);
// Gives up as soon as the output passes `limit` bytes. `length` must fit in 32 bits.
gzip_result gzip_read(const uint8_t *bytes, size_t length, size_t limit, buffer *output);
