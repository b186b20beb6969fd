#include "base/utf8.h"

// The size of the multi-byte character that starts here, or 0 if none does.
static size_t character_size(const uint8_t *bytes, size_t length) {
  static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
  if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) return 0;
  size_t size = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
  if (size > length) return 0;
  uint32_t code = bytes[0] & (0x7FU >> size);
  for (size_t at = 1; at < size; at++) {
    if ((bytes[at] & 0xC0) != 0x80) return 0;
    code = (code << 6) | (bytes[at] & 0x3F);
  }
  bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < SMALLEST[size] || code > 0x10FFFF || surrogate ? 0 : size;
}

size_t utf8_valid_length(const char *bytes, size_t length) {
  const uint8_t *text = (const uint8_t *)bytes;
  size_t at = 0;
  while (at < length) {
    size_t size = text[at] < 0x80 ? 1 : character_size(text + at, length - at);
    if (size == 0) break;
    at += size;
  }
  return at;
}

bool utf8_scrub(buffer *output, const char *bytes, size_t length) {
  static const char REPLACEMENT[] = "\xEF\xBF\xBD";
  for (;;) {
    size_t valid = utf8_valid_length(bytes, length);
    if (!buffer_append(output, bytes, valid)) return false;
    if (valid == length) return true;
    if (!buffer_append(output, REPLACEMENT, sizeof REPLACEMENT - 1)) return false;
    bytes += valid + 1;
    length -= valid + 1;
  }
}
