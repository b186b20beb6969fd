// Reads memory that may not be there: wrong unwind tables must end a stack, not the process.
// It may run in a signal handler, and changes errno.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Start it zeroed, and keep it only for one walk.
typedef struct {
  uintptr_t readable_page; // the last that the kernel vouched for
} peeker;

bool peek(peeker *self, uintptr_t address, uintptr_t *word);
