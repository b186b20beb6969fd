// Keeps the thread records in step with Ruby's threads: those that were there first, those that begin, those that end.
// Needs the GVL. The first four functions call Ruby, so they can switch threads and raise.
#pragma once

#include "collect/waits.h"
#include "threads/threads.h"

// Hooks the beginning and end of threads, once and for good: on Ruby 3.1, changing a hook throws away JIT code.
void lifetimes_install(void);
// Tracks the calling thread, then every other.
void lifetimes_discover(void);
// Stops tracking a thread if it has ended. A thread that ends by an exception or a kill fires no event.
void lifetimes_reap(tracked_thread *thread);
// The name that a profile gives the thread: a String in UTF-8, or nil.
VALUE lifetimes_name_of(VALUE thread);

// Brings a thread's meters up to now, and samples the wait that it is in.
void lifetimes_settle(tracked_thread *thread);
// The same up to a given moment, for a caller that holds both locks and has drained the snapshots.
void lifetimes_settle_at(tracked_thread *thread, int64_t now_ns);
// For a thread of another Ractor than the main one, from any. It calls no Ruby, and nor does `lifetimes_reap` for
// those.
void lifetimes_track_in_ractor(VALUE thread, gvl_state gvl);
