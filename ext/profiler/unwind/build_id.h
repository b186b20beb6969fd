// A library's GNU build id, as text.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { BUILD_ID_LIMIT_BYTES = 64, BUILD_ID_TEXT_SIZE = (2 * BUILD_ID_LIMIT_BYTES) + 1 };

static inline void build_id_write(char text[BUILD_ID_TEXT_SIZE], const uint8_t *bytes, size_t length) {
  for (size_t at = 0; at < length && at < BUILD_ID_LIMIT_BYTES; at++) {
    *text++ = "0123456789abcdef"[bytes[at] >> 4];
    *text++ = "0123456789abcdef"[bytes[at] & 15];
  }
  *text = 0;
}
