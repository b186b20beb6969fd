// Walks the calling thread's C stack, leaf first, with no need for frame pointers.
// It is async-signal-safe: it takes no lock, allocates nothing, keeps no state between walks, and checks each address
// before it reads the stack there. libunwind and libgcc each fail one of these: they lock the list of libraries, which
// the interrupted thread may be changing in dlopen, or trust what the tables say.
#pragma once

#include "platform/peek.h"
#include "unwind/eh_frame.h"
#include "unwind/registers.h"

typedef struct {
  uintptr_t address;  // within the instruction that the frame is at
  uintptr_t function; // where that function starts; `address` if that is unknown
  library_id library; // NULL for code that a JIT made
  bool described;     // whether `entry` holds instructions
  unwind_entry entry;
  registers state;
  peeker memory;
} unwinder;

typedef enum { UNWIND_MOVED, UNWIND_AT_ROOT, UNWIND_STUCK } unwind_result;

// At the frame that `context`, a ucontext_t, was taken in.
void unwinder_start(unwinder *self, const void *context);
// Moves to the caller. It changes errno.
unwind_result unwinder_step(unwinder *self);
