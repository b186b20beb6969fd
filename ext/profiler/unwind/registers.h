// The processor's registers, by their DWARF numbers. Everything here may run in a signal handler.
#pragma once

#include <stdint.h>

#ifdef __aarch64__
enum { REGISTER_SP = 31, REGISTER_COUNT = 32 };
#else
enum { REGISTER_SP = 7, REGISTER_COUNT = 17 };
#endif

typedef struct {
  uintptr_t pc;
  uintptr_t values[REGISTER_COUNT];
} registers;

// `context` is a ucontext_t.
void registers_read(registers *self, const void *context);

// ARM keeps a signature in the top bits of a return address.
static inline uintptr_t registers_plain_address(uintptr_t address) {
#ifdef __aarch64__
  return address & ((UINT64_C(1) << 48) - 1);
#else
  return address;
#endif
}
