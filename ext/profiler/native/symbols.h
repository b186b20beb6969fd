// The functions, files and lines at an address of a library, with a cache. It needs no GVL, but serves one thread at
// a time.
#pragma once

#include "native/libraries.h"

enum { INLINE_LIMIT = 16 };

// The texts are libdw's, and last as long as the process. Either may be NULL.
typedef struct {
  const char *name; // as the linker knows it
  const char *file;
  int first_line;
  int line;
} symbol;

// `address` is as in the file. Fills in the innermost inlined call first, and gives how many there are: at least one.
int symbols_at(const library *owner, uintptr_t address, symbol found[INLINE_LIMIT]);
