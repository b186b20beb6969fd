// Finds the unwind instructions that the compiler left for a function, in the .eh_frame of the loaded library.
// It may run in a signal handler: glibc documents _dl_find_object as async-signal-safe, and it takes no lock.
#pragma once

#include "unwind/dwarf_bytes.h"

// Tells one loaded library from another. It is never read through.
typedef const void *library_id;

typedef struct {
  library_id library;        // NULL for code that a JIT made
  uintptr_t start;           // of the function
  dwarf_bytes common;        // instructions that it shares with other functions
  dwarf_bytes own;           // those that follow them
  uint64_t code_factor;      // the unit of their addresses
  uint64_t data_factor;      // the unit of their stack offsets
  uint64_t return_register;  // where the return address is
  bool returns_from_handler; // its caller was interrupted, and made no call
} unwind_entry;

// Whether this glibc is new enough. The others may be called only then.
bool eh_frame_can_be_found(void);
// False if there are no instructions for the address. `library` is set even then.
bool eh_frame_find(uintptr_t address, unwind_entry *entry);
// NULL outside every library.
library_id eh_frame_library_at(uintptr_t address);
