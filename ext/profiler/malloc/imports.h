// Redirects the calls that loaded libraries make to an imported function. It rewrites the words in which the dynamic
// loader stored the function's address: entries of the global offset table (GOT), and function pointers in data. It
// supports ELF on x86-64 and 64-bit Arm, and does nothing elsewhere.
//
// These functions take a lock of the loader. Callers must hold the GVL, so that Ruby cannot fork while that lock is
// held. Never call them inside malloc.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char *name;
  void *hook;
  void *original;  // the address that the name resolves to, or NULL to skip this import
  bool in_own_too; // whether the profiler's own calls are redirected as well
} import;

// Call this once, when the extension loads.
void imports_init(void);
// Returns a number that changes when a library is loaded, and when a library was skipped because it was still loading.
uint64_t imports_generation(void);

// Points the imports of every library at their hooks. It skips a library in which an import points to neither the
// original nor the hook, because that library has its own allocator or another tool's hooks. Returns how many of the
// first `needed` imports are now hooked in the library that contains the address `witness`.
size_t imports_redirect(const import *imports, size_t count, size_t needed, const void *witness);
// Undoes `imports_redirect`, except for words that another tool has changed since. That tool may keep calling the
// hooks.
void imports_restore(const import *imports, size_t count);
