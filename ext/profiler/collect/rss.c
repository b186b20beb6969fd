// Reads RSS, and samples its growth. The kernel says how far RSS has passed its high-water mark, and the threads' page
// faults say where.
//
// Growth is noticed after the fact, when the thread may have moved on. So the ticker then probes: it takes snapshots at
// short intervals, and charges one only if its thread had page faults both just before and just after it. The snapshot
// keeps the frames that collect/common_frames.h allows. Growth that no probe catches gets no stack.
#include <sched.h>
#include <unistd.h>

#include "base/random.h"
#include "collect/common_frames.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "flight/watchdog.h"
#include "platform/resident.h"
#include "trigger/ticker.h"

// Page faults are counted this often at most, whatever the interval, and RSS is read this often at least.
#define POLL_SPACING_NS (4 * MILLISECOND_NS)
#define READING_SPACING_NS (200 * MILLISECOND_NS)
// The delay before the first probe, and the longest one between later probes.
#define PROBE_NS (150 * MICROSECOND_NS)
#define LATER_PROBE_NS (1200 * MICROSECOND_NS)
// Page faults count as close to a snapshot if they came within this much of the thread's CPU time before or after it.
// If their rate was at least STEEP_BYTES_PER_MS, the second limit applies.
#define CLOSE_NS (1500 * MICROSECOND_NS)
#define CLOSE_IF_STEEP_NS (5 * MILLISECOND_NS)
// Growth that no probe has caught within this time gets no stack.
#define PATIENCE_NS (50 * MILLISECOND_NS)

enum {
  STEP_BYTES = 512 << 10,         // smaller growth is not handled until it adds up to this
  STEEP_BYTES_PER_MS = 256 << 10, // an eighth of what memset can do
  MOST_RATE_RATIO = 8,            // with rates further apart, a snapshot was probably just before or after a burst
  LARGE_BYTES = 4 << 20,          // probing goes on while this much growth has no stack
  UNREAD_BYTES_LIMIT = 16 << 20,  // see `unread_bytes`
  WATCHED_THREAD_LIMIT = 1 << 16, // as many as are tracked
  REST_PER_COST = 8,              // with thousands of threads, the gap between probes is this many times their cost
  CLAIM_LIMIT = 4096,             // snapshots that can await a drain
  CLAIM_OPEN = -1,
};

typedef struct {
  cpu_handle clock;
  int64_t cpu_ns;
  int64_t faults;
  bool is_runnable;
} thread_reading;

// The first snapshots of a burst come too early to keep the frames that caused it. Each passes its growth on to the
// next one with the same labels, until one has all of its frames or they have COMMON_FRAMES_WEIGHT together.
typedef struct {
  thread_reading reading;
  _Atomic int64_t *claim;       // that of a snapshot at the last reading, or NULL
  _Atomic int64_t *early_claim; // that of the snapshot before it, if that one was early
  int64_t weight;               // of the latest snapshot; see collect/common_frames.h
  int64_t early_weight;         // of the latest snapshot and the early ones just before it
  bool is_early;                // whether the latest snapshot is early
  uint32_t label_changes;       // the thread's count at the latest snapshot
} thread_probes;

// The growth that each snapshot is charged, which is known only at the next probe. The drain resets it to 0.
static _Atomic int64_t claims[CLAIM_LIMIT];

// This lock guards `shared`. The ticker never waits for it.
static _Atomic bool locked;
static struct {
  rss_series series;     // since the sessions last took the readings
  resident_usage usage;  // at the latest reading
  int64_t mark_bytes;    // the high-water mark; only RSS above it is growth
  int64_t unread_bytes;  // bytes of page faults before RSS is read again; it doubles while they only reuse memory
  int64_t pending_bytes; // growth that has no stack yet
  int64_t pending_since_ns;
  int64_t grown_at_ns;
  int64_t bytes_per_fault; // more than a page where the kernel maps several at once
} shared;

// Only the ticker uses these.
static thread_probes all_probes[WATCHED_THREAD_LIMIT];
static int64_t polled_at_ns, polled_faults, probe_due_ns;
static bool is_faulting;

static bool try_lock(void) { return !atomic_exchange(&locked, true); }
static void unlock(void) { locked = false; }

static void lock(void) {
  while (!try_lock()) sched_yield();
}

// Returns the highest RSS since the last reading. The kernel's peak reveals a burst that is already over.
static int64_t take_reading(resident_usage usage, int64_t now_ns) {
  int64_t bytes = resident_bytes();
  if (bytes == RESIDENT_UNKNOWN) return 0;
  int64_t reached = usage.peak_bytes > shared.usage.peak_bytes ? max_ns(bytes, usage.peak_bytes) : bytes;
  rss_series_add(&shared.series, (rss_reading){now_ns, bytes}, reached);
  shared.usage = usage;
  return reached;
}

static void look_for_growth(resident_usage usage, int64_t now_ns) {
  int64_t faults = usage.faults - shared.usage.faults;
  int64_t earlier_bytes = shared.series.last.bytes;
  bool may_have_grown = faults * getpagesize() >= max_ns(shared.unread_bytes, shared.mark_bytes - earlier_bytes) ||
                        usage.peak_bytes >= shared.usage.peak_bytes + STEP_BYTES;
  if (!may_have_grown && now_ns - shared.series.last.at_ns < READING_SPACING_NS) return;
  int64_t reached = take_reading(usage, now_ns);
  if (reached < shared.mark_bytes + STEP_BYTES) {
    if (may_have_grown) shared.unread_bytes = min_ns(2 * shared.unread_bytes, UNREAD_BYTES_LIMIT);
    return;
  }
  if (shared.pending_bytes == 0) shared.pending_since_ns = max_ns(polled_at_ns, now_ns - PATIENCE_NS);
  shared.pending_bytes += reached - shared.mark_bytes;
  shared.bytes_per_fault = max_ns(getpagesize(), (reached - earlier_bytes) / max_ns(1, faults));
  shared.mark_bytes = reached;
  shared.grown_at_ns = now_ns;
  shared.unread_bytes = STEP_BYTES;
}

// Needs the GVL.
static void hand_over_readings(void) {
  const rss_series *series = &shared.series;
  for (session *each = sessions_first(); each; each = each->next) rss_series_merge(&each->window->rss, series);
  rss_series_start(&shared.series, RSS_SLICE_LIMIT, series->last);
}

static void record_growth(const sample *seen, int64_t claim) {
  sample growth = *seen;
  growth.kind = SAMPLE_RSS_GROWTH;
  growth.ticks = atomic_exchange(&claims[claim], 0);
  if (growth.ticks <= 0) return;
  lock();
  hand_over_readings();
  unlock();
  sessions_record(&growth);
}

static thread_probes *probes_of(const tracked_thread *thread) {
  return &all_probes[thread_slot(thread) % WATCHED_THREAD_LIMIT];
}

static int cut_stack(const tracked_thread *thread, const raw_frame *frames, int depth) {
  thread_probes *own = probes_of(thread);
  if (own->label_changes != thread->state.labels.changes) own->early_claim = NULL;
  own->label_changes = thread->state.labels.changes;
  int kept = common_frames_count(thread, frames, depth, own->weight);
  own->early_weight = own->weight + (own->early_claim ? own->early_weight : 0);
  own->is_early = kept < depth && own->early_weight < COMMON_FRAMES_WEIGHT;
  watchdog_probe_growth(thread_vm(thread), frames, kept);
  return kept;
}

// Returns NULL if no snapshot could be taken.
static _Atomic int64_t *open_claim(tracked_thread *thread) {
  static uint32_t serial;
  uint32_t index = serial++ % CLAIM_LIMIT;
  if (!atomic_compare_exchange_strong(&claims[index], &(int64_t){0}, CLAIM_OPEN)) return NULL;
  if (snapshots_take_for(thread, STACK_RUNNING, record_growth, index, cut_stack) == SNAPSHOT_TAKEN)
    return &claims[index];
  claims[index] = 0;
  return NULL;
}

// Returns the thread's CPU time and page faults since its last reading. A thread that has not run cannot have had a
// page fault, so its count is not read.
static thread_reading advance(const tracked_thread *thread) {
  thread_reading *last = &probes_of(thread)->reading;
  thread_reading now = {.clock = thread_native_clock(thread)};
  now.cpu_ns = cpu_handle_probe_ns(now.clock);
  bool follows = now.clock == last->clock;
  if (now.cpu_ns == CPU_UNKNOWN || (follows && now.cpu_ns == last->cpu_ns)) return (thread_reading){0};
  now.faults = resident_faults_of(cpu_handle_thread_id(now.clock), &now.is_runnable);
  if (now.faults == RESIDENT_UNKNOWN) return (thread_reading){0};
  thread_reading change = {.cpu_ns = now.cpu_ns - last->cpu_ns, .faults = now.faults - last->faults};
  if (!follows) *probes_of(thread) = (thread_probes){0};
  *last = now;
  return follows ? change : (thread_reading){0};
}

// Returns the growth that a claim had, or 0 if it has been drained.
static int64_t take_back(_Atomic int64_t *claim) {
  int64_t bytes = claim ? *claim : 0;
  return bytes > 0 && atomic_compare_exchange_strong(claim, &bytes, CLAIM_OPEN) ? bytes : 0;
}

// A thread gets growth in proportion to its share of the page faults, but at most twice what its rate of faults could
// have caused by now. So a stray page fault cannot claim the growth of code that has finished.
static void settle_claim(const tracked_thread *thread, thread_reading change, int64_t all_faults, int64_t now_ns) {
  int64_t at_pace = share_ns(change.faults * shared.bytes_per_fault, now_ns - shared.pending_since_ns,
                             max_ns(change.cpu_ns, PROBE_NS));
  int64_t bytes = min_ns(2 * at_pace, share_ns(shared.pending_bytes, change.faults, max_ns(all_faults, change.faults)));
  thread_probes *own = probes_of(thread);
  common_frames_confirm(thread);
  int64_t earlier_bytes = take_back(own->early_claim);
  // A drain may come before the next snapshot can take the growth over, so most of a large amount waits.
  if (own->is_early) bytes = min_ns(bytes, LARGE_BYTES);
  int64_t all_bytes = earlier_bytes + bytes;
  bool is_charged = all_bytes > 0 && atomic_compare_exchange_strong(own->claim, &(int64_t){CLAIM_OPEN}, all_bytes);
  shared.pending_bytes += is_charged ? -bytes : earlier_bytes;
  own->early_claim = own->is_early ? own->claim : NULL;
  if (is_charged && bytes > 0) watchdog_note_growth(thread_vm(thread), bytes);
}

// Returns the time until the next probe, or 0.
static int64_t probe(int64_t all_faults, int64_t now_ns) {
  static uint64_t random_state = 1;
  bool is_any_open = false, hurries = false;
  THREADS_EACH(thread) {
    thread_probes *own = probes_of(thread);
    thread_reading change = advance(thread);
    if (change.cpu_ns == 0) continue;
    int64_t rate = share_ns(change.faults * shared.bytes_per_fault, MILLISECOND_NS, max_ns(change.cpu_ns, PROBE_NS));
    int64_t weight = min_ns(rate, MOST_SNAPSHOT_WEIGHT);
    bool is_close = rate > 0 && change.cpu_ns <= (rate >= STEEP_BYTES_PER_MS ? CLOSE_IF_STEEP_NS : CLOSE_NS);
    bool is_even = max_ns(weight, own->weight) <= MOST_RATE_RATIO * min_ns(weight, own->weight);
    if (own->claim && is_close && is_even) {
      settle_claim(thread, change, all_faults, now_ns);
    } else {
      own->claim = own->early_claim = NULL;
    }
    if (!is_close) continue;
    own->weight = weight;
    own->claim = own->reading.is_runnable ? open_claim(thread) : NULL; // a wait causes no page faults
    is_any_open = true;
    hurries |= own->claim && own->is_early && 2 * own->weight >= MOST_SNAPSHOT_WEIGHT; // a fast burst may soon be over
  }
  if (!is_any_open && shared.pending_bytes < LARGE_BYTES) return 0;
  // With even gaps, the probes could keep hitting the same part of a loop.
  return hurries ? PROBE_NS : LATER_PROBE_NS - random_below(&random_state, LATER_PROBE_NS - PROBE_NS);
}

// Returns the time until the next probe, or 0.
static int64_t poll(bool is_probe, int64_t now_ns) {
  resident_usage usage = resident_usage_now();
  int64_t faults = usage.faults - polled_faults;
  look_for_growth(usage, now_ns);
  polled_faults = usage.faults;
  polled_at_ns = now_ns;
  is_faulting = faults * getpagesize() >= STEEP_BYTES_PER_MS;
  if (now_ns - shared.grown_at_ns > PATIENCE_NS) {
    shared.pending_bytes = 0;
    return 0;
  }
  if (is_probe) return probe(faults, now_ns);
  if (shared.pending_bytes == 0 || faults == 0) return 0;
  THREADS_EACH(thread) {
    advance(thread);
    probes_of(thread)->claim = probes_of(thread)->early_claim = NULL;
  }
  polled_faults = resident_usage_now().faults;
  return PROBE_NS;
}

static void poll_if_due(int64_t now_ns) {
  if (now_ns < (probe_due_ns ? probe_due_ns : polled_at_ns + POLL_SPACING_NS)) return;
  bool is_probe = probe_due_ns != 0;
  probe_due_ns = 0;
  if (!try_lock()) return;
  int64_t delay_ns = shared.series.first.bytes > 0 ? poll(is_probe, now_ns) : 0;
  unlock();
  if (delay_ns == 0) return;
  int64_t ended_ns = clock_wall_ns();
  int64_t rest_ns = is_probe ? min_ns(REST_PER_COST * (ended_ns - now_ns), POLL_SPACING_NS) : 0;
  probe_due_ns = ended_ns + max_ns(delay_ns, rest_ns);
}

// A thread can cause page faults without the GVL, so the ticker must not park while any thread does.
static ticker_wish watch(int64_t now_ns) {
  poll_if_due(now_ns);
  return (ticker_wish){.due_ns = probe_due_ns, .is_busy = is_faulting || probe_due_ns != 0};
}

// Each window's growth is measured from its own start, so the high-water mark is lowered to the current RSS.
static void lower_mark(void) {
  shared.mark_bytes = shared.series.last.bytes;
  shared.unread_bytes = STEP_BYTES;
  shared.pending_bytes = 0;
}

static void read_now(void) {
  lock();
  take_reading(resident_usage_now(), clock_wall_ns());
  hand_over_readings();
  lower_mark();
  unlock();
}

static void start(const session *added) {
  if (added->next) read_now();
  lock();
  if (!added->next) {
    for (int index = 0; index < CLAIM_LIMIT; index++) {
      if (claims[index]) claims[index] = 0; // its snapshot was dropped
    }
    shared.usage = resident_usage_now();
    rss_series_start(&shared.series, RSS_SLICE_LIMIT, (rss_reading){clock_wall_ns(), max_ns(0, resident_bytes())});
    lower_mark();
  }
  recording_start_rss(added->window, shared.series.last);
  unlock();
}

static void cut(RB_UNUSED_VAR(session *ending), RB_UNUSED_VAR(int64_t now_ns)) { read_now(); }

static void after_fork(void) {
  probe_due_ns = polled_faults = 0;
  unlock();
}

static void init(void) { ticker_watch_with(watch); }

const source rss_source = {.init = init, .start = start, .cut = cut, .after_fork = after_fork};
