// A native thread that ticks once in each slot of wall time, at a random offset so that no loop can keep step with it.
// It sends no signal. It finds threads that stall while holding the GVL and, without SIGPROF, paces CPU samples too.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// Runs on the ticker's thread, for the slot from `from_ns` to `until_ns`. Returns whether anything has run lately.
typedef bool ticker_listener(int64_t from_ns, int64_t until_ns);

typedef struct {
  int64_t due_ns; // when to call again, if that is before the next tick; 0 for no such call
  bool is_busy;   // as a listener's answer
} ticker_wish;
// Runs on the ticker's thread too, after each tick.
typedef ticker_wish ticker_watcher(int64_t now_ns);
// At load.
void ticker_watch_with(ticker_watcher *added);

// With the GVL. Starts the thread, or changes its interval. False if there is no thread to be had.
bool ticker_start(int64_t interval_ns, ticker_listener *on_tick);
// With the GVL. When it returns, no tick is under way.
void ticker_stop(void);
// In the listener. The coming slots last this many intervals, until the next call or `ticker_start`.
void ticker_stretch(int intervals);
// In a forked child.
void ticker_forget_parent(void);

// How often the thread has woken, which is most of what it costs.
uint64_t ticker_wakeups(void);

extern _Atomic bool ticker_parked;
void ticker_unpark(void);

// In a GVL hook. The ticker parks when nothing runs, so that an idle process stays idle.
static inline void ticker_note_activity(void) {
  if (atomic_load_explicit(&ticker_parked, memory_order_relaxed)) ticker_unpark();
}
