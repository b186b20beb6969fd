// Redirects the calls that loaded libraries make to a function of another library, by rewriting the words in which the
// dynamic loader put its address: entries of the global offset table (GOT), and function pointers in their data.
// It works with ELF on x86-64 and 64-bit Arm, and finds nothing to rewrite elsewhere.
//
// It takes the loader's locks, which a forked child would inherit, so it needs the GVL. Never call it inside malloc.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char *name;
  void *hook;
  void *original;  // what the name resolves to; NULL leaves it alone
  bool in_own_too; // whether the profiler's own calls are redirected as well
} import;

// At load.
void imports_init(void);
// Changes whenever a library is loaded, and when `imports_redirect` has left out one that is still being loaded.
uint64_t imports_generation(void);

// A library in which one of the names leads to neither function is left alone: it has an allocator of its own, or
// another tool's hooks. Gives how many of the first `needed` imports lead to their hooks in the library that holds the
// address `witness`.
size_t imports_redirect(const import *imports, size_t count, size_t needed, const void *witness);
// Words that another tool has changed since are left alone. That tool may go on calling the hooks.
void imports_restore(const import *imports, size_t count);
