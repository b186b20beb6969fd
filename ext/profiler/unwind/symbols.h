// The functions, files and lines at an address of a library, with a cache. It needs no GVL, but serves one thread at
// a time.
#pragma once

#include "unwind/libraries.h"

enum { INLINE_LIMIT = 16 };

// The texts last until the next call, or until the libraries are put away. Either may be NULL.
typedef struct {
  const char *name; // as the linker knows it
  const char *file;
  int first_line;
  int line;
} symbol;

void symbols_init(void);
// `address` is as in the file. Fills in the innermost inlined call first, and gives how many there are: at least one.
int symbols_at(library *owner, uintptr_t address, symbol found[INLINE_LIMIT]);
