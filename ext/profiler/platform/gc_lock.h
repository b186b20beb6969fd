// A spin lock that every garbage collection takes during marking. While a thread without the GVL holds it, no
// collection can finish marking, so no thread, fiber or environment that is in use can be freed. It also guards the
// snapshots.
//
// The holder must not call Ruby or allocate an object.
#pragma once

#include <stdbool.h>

// May run anywhere, including in a signal handler. Returns false if any thread holds the lock, even the caller. The
// ticker must use this function, because the lock's holder may be waiting for the ticker to stop.
bool gc_lock_try(void);
// Waits for the lock, so it must not run in a signal handler. It is recursive.
bool gc_lock_acquire(void);
void gc_lock_release(void);
// Runs in the child, inside fork.
void gc_lock_forget_parent(void);

static inline void gc_lock_leave(const bool *held) {
  if (*held) gc_lock_release();
}

// Holds the lock to the end of the enclosing block.
#define GC_LOCK() __attribute__((cleanup(gc_lock_leave), unused)) bool holds_gc_lock = gc_lock_acquire()
