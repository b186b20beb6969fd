// The loaded library that an address lies in. Libraries are remembered for the life of the process. It needs no GVL,
// but serves one thread at a time.
#pragma once

#include <stdint.h>

#include "unwind/build_id.h"
#include "unwind/symbol_file.h"

typedef struct {
  uint32_t number;                   // from 0, in the order they were met
  char *path;                        // as it was loaded
  char build_id[BUILD_ID_TEXT_SIZE]; // in hexadecimal; may be empty
  symbol_file file;
} library;

typedef struct {
  library *library;
  uintptr_t bias; // what the loader added to the file's addresses
  uintptr_t start;
  uintptr_t limit;
  uint64_t file_offset;
} segment;

// False if the address is in no library, or at the limit of 1,024 libraries.
bool libraries_find(uintptr_t address, segment *found);
// At the end of a flush: closes the files that it opened.
void libraries_put_away(void);
