// The ticker is a native thread that ticks once in each slot of wall time, which is normally one interval long. It
// ticks at a random offset in the slot, so that no loop can stay in step with it.
// It sends no signal. It finds threads that stall while holding the GVL, and its ticks also serve as CPU samples.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// Runs on the ticker's thread, for the slot from `from_ns` to `until_ns`. Returns whether any thread has run recently.
typedef bool ticker_listener(int64_t from_ns, int64_t until_ns);

typedef struct {
  int64_t due_ns; // when to call the watcher again, if that is before the next tick; 0 for no such call
  bool is_busy;   // true keeps the ticker from parking, as a listener's result does
} ticker_wish;
// Runs on the ticker's thread too, after each tick and at the time that it asked for.
typedef ticker_wish ticker_watcher(int64_t now_ns);
// Call it once, at load.
void ticker_watch_with(ticker_watcher *added);

// Needs the GVL. Starts the thread, or changes its interval. Returns false if the thread could not be created.
bool ticker_start(int64_t interval_ns, ticker_listener *on_tick);
// Needs the GVL. When it returns, no tick is in progress.
void ticker_stop(void);
// Call it from the listener. Each slot then lasts this many intervals, until the next call or `ticker_start`.
void ticker_stretch(int intervals);
// Runs in a forked child.
void ticker_forget_parent(void);

// Returns how often the thread has woken for a tick. Those wakeups are most of its cost.
uint64_t ticker_wakeups(void);

extern _Atomic bool ticker_parked;
void ticker_unpark(void);

// A GVL hook calls this to wake the ticker, which parks while no thread runs so that an idle process stays idle.
static inline void ticker_note_activity(void) {
  if (atomic_load_explicit(&ticker_parked, memory_order_relaxed)) ticker_unpark();
}
