#include "pprof/gzip.h"

enum {
  GZIP_WINDOW = MAX_WBITS + 16, // adding 16 selects the gzip wrapper
  MEMORY_LEVEL = 8,             // zlib's default
  STEP_BYTES = 32 * 1024,
  ORDINARY_BYTES = 8 << 20,
};

bool gzip_begin(z_stream *stream) {
  *stream = (z_stream){0};
  return deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
}

bool gzip_write(z_stream *stream, const buffer *input, bool last, buffer *output) {
  if (input->length > UINT32_MAX) return false;
  stream->next_in = input->bytes;
  stream->avail_in = (uInt)input->length;
  int status = Z_OK;
  do {
    stream->next_out = buffer_reserve(output, STEP_BYTES);
    if (!stream->next_out) return false;
    stream->avail_out = STEP_BYTES;
    status = deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
    output->length += STEP_BYTES - stream->avail_out;
  } while (stream->avail_out == 0 && status != Z_STREAM_END);
  return true;
}

bool gzip_detect(const uint8_t *bytes, size_t length) { return length >= 2 && bytes[0] == 0x1F && bytes[1] == 0x8B; }

// Without `keep`, one small block is used over and over.
static gzip_result inflate_all(z_stream *stream, size_t limit, buffer *output, bool keep) {
  for (size_t total = 0;;) {
    stream->next_out = buffer_reserve(output, STEP_BYTES);
    if (!stream->next_out) return GZIP_OUT_OF_MEMORY;
    stream->avail_out = STEP_BYTES;
    int status = inflate(stream, Z_NO_FLUSH);
    total += STEP_BYTES - stream->avail_out;
    if (keep) output->length = total;
    if (total > limit) return GZIP_TOO_LARGE;
    if (status == Z_STREAM_END && stream->avail_in == 0) return GZIP_OK;
    if (status == Z_STREAM_END) status = inflateReset(stream); // a gzip file may have several members
    if (status == Z_BUF_ERROR) return GZIP_TRUNCATED;
    if (status == Z_MEM_ERROR) return GZIP_OUT_OF_MEMORY;
    if (status != Z_OK) return GZIP_DAMAGED;
  }
}

static gzip_result read_once(const uint8_t *bytes, size_t length, size_t limit, buffer *output, bool keep) {
  z_stream stream = {.next_in = bytes, .avail_in = (uInt)length};
  if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK) return GZIP_OUT_OF_MEMORY;
  gzip_result result = inflate_all(&stream, limit, output, keep);
  inflateEnd(&stream);
  return result;
}

// A large stream gets a dry run first, so that refusing a huge one takes little memory.
gzip_result gzip_read(const uint8_t *bytes, size_t length, size_t limit, buffer *output) {
  gzip_result result = read_once(bytes, length, limit < ORDINARY_BYTES ? limit : ORDINARY_BYTES, output, true);
  if (result != GZIP_TOO_LARGE) return result;
  buffer_clear(output);
  result = read_once(bytes, length, limit, output, false);
  return result == GZIP_OK ? read_once(bytes, length, limit, output, true) : result;
}
