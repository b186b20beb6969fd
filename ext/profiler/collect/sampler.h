// The one sampler of the process. It runs while any session does, and connects the sessions, the
// sources and the triggers. Everything here needs the GVL of the main Ractor.
#pragma once

#include "session/session.h"

// At load.
void sampler_init(void);

// Call first in every method that Ruby can reach: in a forked child, it ends the sessions of the parent.
void sampler_forget_parent(void);

// These call Ruby, so they can switch threads and raise.

// Makes samples of the snapshots so far, for `stats` to count.
void sampler_catch_up(void);
// False when out of memory.
bool sampler_start(session *added);
// Ends the session's window, and the session too if `stop`. False if the session does not run, or if there is no memory
// for the next window. The recording goes to `*owner`, who must mark it: removing a hook can finish a collection.
bool sampler_cut(session *cut, bool stop, recording **owner);

// These call no Ruby.

// Ends a session, if it still runs, and discards its window.
void sampler_drop(session *dropped);
// A number for this stretch of sampling, or 0 while no session runs.
uint64_t sampler_run(void);
size_t sampler_bytes(void);
// Inside fork, in the child, which has neither the timers nor the ticker.
void sampler_after_fork(void);
