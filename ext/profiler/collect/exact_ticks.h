// Ticks that know exactly where they landed. Each takes a snapshot of the stack at once, and the samples are made
// later, by the job or by whoever next has the GVL in our code.
//
// Under a JIT the job is not requested until the snapshots need room, because any interrupt throws the compiled frames
// on the stack into the interpreter for the rest of their run.
#pragma once

#include "threads/threads.h"

// With the GVL. The first call with `wanted` runs Ruby code, so it can switch threads and raise.
bool exact_ticks_possible(void);
// With the GVL, whenever the sessions change.
void exact_ticks_configure(bool on, bool timeline);
// Anywhere.
bool exact_ticks_on(void);

// These two give false if the tick needs a walk at the next safepoint instead. `thread` holds the GVL.
// Signal handler. `context` is a ucontext_t.
bool exact_ticks_on_signal(tracked_thread *thread, const void *context);
// On the ticker, for a slot of `slot_ns`.
bool exact_ticks_on_wall_tick(tracked_thread *thread, int64_t slot_ns);

// The rest needs the GVL, and calls no Ruby.

// Makes samples of all snapshots. It must come before a window, a session or a thread ends.
void exact_ticks_drain(void);
// The same for a GVL hook, which must not wait for the ticker. True if there were any.
bool exact_ticks_drain_if_ready(void);
// A snapshot has no labels, so this must come as those of `thread` change to `context`, or it enters another fiber.
void exact_ticks_note_context(tracked_thread *thread, VALUE context);
