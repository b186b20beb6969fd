// Keeps the thread records in step with Ruby's threads: it finds the existing threads, and follows those that begin and
// end. Everything here needs the GVL. The first four functions call Ruby, so they can switch threads and raise.
#pragma once

#include "collect/waits.h"
#include "threads/threads.h"

// Adds the THREAD_BEGIN and THREAD_END hooks. They are never removed, because on Ruby 3.1 changing a hook discards JIT
// code.
void lifetimes_install(void);
// Tracks the calling thread, then every other.
void lifetimes_discover(void);
// Stops tracking a thread if it has ended. A thread that ends by an exception or a kill fires no event.
void lifetimes_reap(tracked_thread *thread);
// Returns the thread's name in a profile, as a String in UTF-8, or nil.
VALUE lifetimes_name_of(VALUE thread);

// Brings a thread's meters up to now, and samples the wait that it is in.
void lifetimes_settle(tracked_thread *thread);
// Does the same up to `now_ns`. The caller must hold threads/sampler_lock.h and platform/gc_lock.h, and must have
// drained the snapshots.
void lifetimes_settle_at(tracked_thread *thread, int64_t now_ns);
// Tracks a thread that is outside the main Ractor. It may run in any Ractor. It calls no Ruby, and neither does
// `lifetimes_reap` for such a thread.
void lifetimes_track_in_ractor(VALUE thread, gvl_state gvl);
