// Reads memory that may not be there: a stale pointer or a wrong unwind table must end a stack, not the process.
// It may run in a signal handler.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Start it zeroed, and keep it only for one walk.
typedef struct {
  uintptr_t readable_page; // the last that the kernel vouched for
} peeker;

// Only Linux can do it. Elsewhere every read fails.
bool peek_works(void);
bool peek(peeker *self, uintptr_t address, uintptr_t *word);
// Whether 16 KB of the machine stack are left.
bool peek_stack_has_room(void);
