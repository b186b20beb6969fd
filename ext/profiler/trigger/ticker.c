#include "trigger/ticker.h"

#include <pthread.h>
#ifdef HAVE_PRCTL
#include <sys/prctl.h>
#endif

#include "base/random.h"
#include "platform/clock.h"
#include "platform/native_thread.h"
#include "platform/wakeup.h"

_Atomic bool ticker_parked;

static ticker_listener *listener;
static ticker_watcher *watcher;
static pthread_t thread;
static wakeup wake;
static bool started;
static _Atomic bool stopping;
static _Atomic int64_t interval;
static _Atomic int stretch = 1;
static _Atomic uint64_t wakeups;

// Runs on the ticker's thread. The GVL hook reads `ticker_parked` without a fence and may miss it, so this checks for
// activity once more before it sleeps without a deadline.
static void park(void) {
  int64_t now = clock_wall_ns();
  ticker_parked = true;
  if (!wakeup_wait(&wake, now + interval) && !listener(now, now + interval)) wakeup_wait(&wake, WAKEUP_NO_DEADLINE);
  ticker_parked = false;
}

// Runs on the ticker's thread. Sleeps until `tick_ns`, and calls the watcher whenever that is due. Returns true if the
// thread was woken early.
static bool sleep_until(int64_t tick_ns, ticker_wish *wish) {
  while (wish->due_ns && wish->due_ns < tick_ns) {
    if (wakeup_wait(&wake, wish->due_ns)) return true;
    *wish = watcher(clock_wall_ns());
  }
  return wakeup_wait(&wake, tick_ns);
}

static void *run(void *unused) {
#ifdef HAVE_PRCTL
  prctl(PR_SET_NAME, "profiler ticker");
#endif
  int64_t from = clock_wall_ns();
  uint64_t random_state = (uint64_t)from;
  ticker_wish wish = {0};
  while (!stopping) {
    int64_t slot = interval * stretch;
    if (sleep_until(from + random_below(&random_state, slot), &wish)) {
      from = min_ns(from, clock_wall_ns());
      continue;
    }
    wakeups++;
    // A tick that was delayed also accounts for the whole slots that the ticker slept through.
    int64_t until = from + (slot * max_ns(1, (clock_wall_ns() - from) / slot));
    bool busy = listener(from, until);
    from = until;
    wish = watcher(clock_wall_ns());
    if (!busy && !wish.is_busy) {
      park();
      from = clock_wall_ns();
    }
  }
  return unused;
}

void ticker_watch_with(ticker_watcher *added) { watcher = added; }

bool ticker_start(int64_t interval_ns, ticker_listener *on_tick) {
  bool changed = atomic_exchange(&interval, interval_ns) != interval_ns;
  changed |= atomic_exchange(&stretch, 1) != 1;
  if (started) {
    if (changed) wakeup_send(&wake);
    return true;
  }
  listener = on_tick;
  stopping = false;
  wakeup_init(&wake);
  started = native_thread_start(&thread, run, NULL) == 0;
  return started;
}

void ticker_stop(void) {
  if (!started) return;
  stopping = true;
  wakeup_send(&wake);
  pthread_join(thread, NULL);
  started = false;
}

void ticker_forget_parent(void) {
  started = false;
  ticker_parked = false;
}

void ticker_unpark(void) {
  if (atomic_exchange(&ticker_parked, false)) wakeup_send(&wake);
}

void ticker_stretch(int intervals) { stretch = intervals; }
uint64_t ticker_wakeups(void) { return wakeups; }
