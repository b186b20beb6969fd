// The loaded library that an address lies in, and its file as libdw reads it. Libraries are kept for the life of the
// process. It needs no GVL, but serves one thread at a time.
#pragma once

#include <stdint.h>

#include "native/libdw.h"

enum { BUILD_ID_LIMIT_BYTES = 64 };

typedef struct {
  uint32_t number;                               // from 0, in the order they were met
  char *path;                                    // as it was loaded
  char build_id[(2 * BUILD_ID_LIMIT_BYTES) + 1]; // in hexadecimal; may be empty
  Dwfl_Module *file;                             // NULL if it cannot be read, or is no longer what was loaded
} library;

typedef struct {
  const library *library;
  uintptr_t bias; // what the loader added to the file's addresses
  uintptr_t start;
  uintptr_t limit;
  uint64_t file_offset;
} segment;

// False if the address is in no library, or at the limit of 1,024 libraries.
bool libraries_find(uintptr_t address, segment *found);
