// Reads memory that may not be mapped: a stale pointer or a wrong unwind table must end a stack, not the process. The
// kernel makes the copy, so it is harmless even if the memory is unmapped during the read. Each read costs one or more
// system calls. Everything here may run in a signal handler, and preserves errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PEEK_LIMIT_BYTES = 2048 };

// Call it once, at load.
void peek_init(void);
// Returns false in an emulator that does not check addresses, and while reads need file descriptors and none are left.
bool peek_works(void);

bool peek(uintptr_t address, void *copy, size_t bytes);
// Returns the word at `index` from `base`, or 0 if it cannot be read.
uintptr_t peek_word(uintptr_t base, int index);

// Makes one read serve many neighbouring words. Set `start` to 0 first, and keep it only for one walk of a stack.
typedef struct {
  uintptr_t start;
  uintptr_t words[PEEK_LIMIT_BYTES / sizeof(uintptr_t)];
} peeker;

bool peek_buffered(peeker *self, uintptr_t address, uintptr_t *word);

// Returns whether at least 16 KB of the machine stack are left.
bool peek_stack_has_room(void);
