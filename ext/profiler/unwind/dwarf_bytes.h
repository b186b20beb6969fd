// Reads DWARF's numbers from a range of bytes. Past the end it gives zeros. It may run in a signal handler.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *at;
  const uint8_t *end;
} dwarf_bytes;

static inline bool bytes_left(const dwarf_bytes *self) { return self->at < self->end; }
static inline uint8_t bytes_next(dwarf_bytes *self) { return bytes_left(self) ? *self->at++ : 0; }

static inline uint64_t bytes_unsigned(dwarf_bytes *self, unsigned size) {
  uint64_t value = 0;
  for (unsigned place = 0; place < size; place++) value |= (uint64_t)bytes_next(self) << (8 * place);
  return value;
}

static inline uint64_t extend_sign(uint64_t value, unsigned bits) {
  return bits > 0 && bits < 64 && (value >> (bits - 1)) ? value | (UINT64_MAX << bits) : value;
}

// Signed numbers come in two's complement, so that arithmetic on them wraps as addresses do.
static inline uint64_t bytes_signed(dwarf_bytes *self, unsigned size) {
  return extend_sign(bytes_unsigned(self, size), 8 * size);
}

static inline uint64_t bytes_leb128(dwarf_bytes *self, bool is_signed) {
  uint64_t value = 0;
  unsigned bits = 0;
  for (uint8_t byte = 0x80; (byte & 0x80) && bits < 64; bits += 7) {
    byte = bytes_next(self);
    value |= (uint64_t)(byte & 0x7f) << bits;
  }
  return is_signed ? extend_sign(value, bits) : value;
}

static inline uint64_t bytes_uleb(dwarf_bytes *self) { return bytes_leb128(self, false); }
static inline uint64_t bytes_sleb(dwarf_bytes *self) { return bytes_leb128(self, true); }

// Splits off the next `length` bytes.
static inline dwarf_bytes bytes_take(dwarf_bytes *self, uint64_t length) {
  dwarf_bytes taken = *self;
  if (length < (uint64_t)(self->end - self->at)) taken.end = self->at + length;
  self->at = taken.end;
  return taken;
}
