// The process has one sampler. It runs while any session does, and connects the sessions, the sources and the triggers.
// Everything here needs the main Ractor's GVL.
#pragma once

#include "session/session.h"

// Call it once, at load.
void sampler_init(void);

// Call it first in every method that Ruby can reach. In a forked child, it ends the parent's sessions.
void sampler_forget_parent(void);

// These call Ruby, so they can switch threads and raise.

// Drains the queued snapshots, so that `stats` counts them.
void sampler_catch_up(void);
// Returns false when out of memory.
bool sampler_start(session *added);
// Ends the session's window, and the session too if `stop` is set. Returns false if the session is not running, or if
// there is no memory for the next window. The recording is stored in `*owner`, which the caller must mark, because
// removing a hook can finish a collection.
bool sampler_cut(session *cut, bool stop, recording **owner);

// These call no Ruby.

// Ends a session, if it still runs, and discards its window.
void sampler_drop(session *dropped);
// Returns a number that identifies the sampler's current run, from start to stop, or 0 while no session is running.
uint64_t sampler_run(void);
size_t sampler_bytes(void);
// Runs in the child, inside fork. The child has neither the timers nor the ticker.
void sampler_after_fork(void);
