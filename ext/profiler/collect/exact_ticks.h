// A source of CPU samples that know exactly where they landed. A tick takes a snapshot of the stack at once, and the
// samples are made later, by the job or by whoever next has the GVL in our code.
//
// Under a JIT the job is not requested until the snapshots need room, because any interrupt throws the compiled frames
// on the stack into the interpreter for the rest of their run.
#pragma once

#include "threads/threads.h"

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
// For any thread. Of one in another Ractor it gives the labels that were last noted.
VALUE exact_ticks_labels_of(const tracked_thread *thread);

// On the ticker, for the threads of other Ractors. Each gives whether some of them run.
bool exact_ticks_sample_ractors(int64_t slot_ns);
bool exact_ticks_request_ractor_jobs(void);
