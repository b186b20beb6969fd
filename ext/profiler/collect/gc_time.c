#include "collect/gc_time.h"

#include <ruby/ractor.h>

#include "collect/pending_ticks.h"
#include "collect/source.h"

// A thread goes on claiming GC time for this many samples after a tick found it collecting.
enum { CLAIMS_PER_TICK = 64 };
// GC time of this many intervals almost always gets a tick.
enum { UNSEEN_INTERVALS = 4 };

static VALUE time_symbol;
static size_t claims_left_offset;
static rb_ractor_local_key_t main_ractor_key;
static _Atomic bool cycle_is_foreign; // another Ractor began the latest collection
static _Atomic bool total_is_shared;  // that has been so at some time since the last reading
static _Atomic bool is_measured;
static int64_t total_read_ns;
static int64_t unclaimed_ns;

// The last reading that a thread made for itself.
typedef struct {
  VALUE thread; // only ever compared
  int64_t waited_ns;
  int64_t total_ns;
} own_reading;

static own_reading latest;

static int64_t total_ns(void) { return (int64_t)rb_gc_stat(time_symbol) * MILLISECOND_NS; }

static void init(void) {
  claims_left_offset = threads_reserve_state(sizeof(int));
  time_symbol = ID2SYM(rb_intern("time"));
  total_ns(); // the first call makes symbols, which the job must not
  main_ractor_key = rb_ractor_local_storage_value_newkey();
  rb_ractor_local_storage_value_set(main_ractor_key, Qtrue);
}

// Marking runs on the thread that collects. Ruby has one collector and one total for all Ractors, so a collection that
// another Ractor began is left out, its lazy sweeping included.
static void note_marking(void) {
  if (!sessions_active || !ruby_native_thread_p()) return;
  cycle_is_foreign = NIL_P(rb_ractor_local_storage_value(main_ractor_key));
  if (cycle_is_foreign) total_is_shared = true;
}

bool gc_time_is_foreign(void) { return cycle_is_foreign; }

static void prepare(RB_UNUSED_VAR(const session *added)) {
  is_measured = RTEST(rb_funcall(rb_mGC, rb_intern("measure_total_time"), 0));
}

static void start(const session *added) {
  if (added->next) return;
  cycle_is_foreign = total_is_shared = false;
  total_read_ns = total_ns();
  unclaimed_ns = 0;
  latest = (own_reading){.thread = rb_thread_current(), .total_ns = total_read_ns};
}

const source gc_time_source = {.init = init, .prepare = prepare, .start = start, .mark = note_marking};

// The most GC time that profiled threads can still claim. Any more was spent by the profiler's own, and is dropped.
static int64_t claimable_ns(void) {
  int64_t most_ns = 2 * clock_kernel_tick_ns(); // Ruby's figure moves in such steps
  if (threads_count() == 1) return most_ns;
  most_ns += UNSEEN_INTERVALS * sessions_interval_ns;
  THREADS_EACH(other) {
    if (most_ns >= unclaimed_ns) break;
    const thread_ticks *ticks = pending_ticks_of(other);
    most_ns += ticks->of_ticker.marking_ns + ticks->of_ticker.sweeping_ns;
    most_ns += ticks->of_signal.marking_ns + ticks->of_signal.sweeping_ns;
  }
  return most_ns;
}

// GC time that needs no tick to say whose it is, since the thread has kept the GVL from its last reading to this one.
static int64_t surely_own_ns(const tracked_thread *thread, int64_t now_ns) {
  if (thread != threads_of_this_native_thread()) return 0;
  meter_readings meters = meters_read(thread_meters_of(thread));
  own_reading earlier = latest;
  latest = (own_reading){.thread = thread_object(thread),
                         .waited_ns = meters.ns[TIME_RELEASED] + meters.ns[TIME_BLOCKED] + meters.ns[TIME_GVL_WAIT] +
                                      meters.ns[TIME_QUEUED],
                         .total_ns = now_ns};
  return earlier.thread == latest.thread && earlier.waited_ns == latest.waited_ns ? now_ns - earlier.total_ns : 0;
}

// Only CPU that no ledger has charged yet can still become GC time.
static int64_t take_room_ns(tracked_thread *thread) {
  int64_t room_ns = meters_unsampled_cpu_ns(thread_meters_of(thread));
  thread_meters_of(thread)->sampled_cpu_ns += room_ns;
  return room_ns;
}

void gc_time_claim(tracked_thread *thread, int64_t ticked_ns) {
  // All other Ractors stand still during a collection, so a tick that finds this one running in it is its own.
  if (thread_ractor(thread)) {
    thread_meters_of(thread)->gc_ns += min_ns(ticked_ns, take_room_ns(thread));
    if (ticked_ns > 0) total_is_shared = true;
    return;
  }
  int64_t now_ns = total_ns();
  bool shared = atomic_exchange(&total_is_shared, cycle_is_foreign);
  unclaimed_ns += is_measured && !shared ? now_ns - total_read_ns : ticked_ns;
  total_read_ns = now_ns;

  int64_t room_ns = take_room_ns(thread);
  int *claims_left = thread_state_at(thread, claims_left_offset);
  if (ticked_ns > 0) *claims_left = CLAIMS_PER_TICK;
  int64_t own_ns = surely_own_ns(thread, now_ns);
  bool claims_all = *claims_left > 0 || threads_count() == 1;
  if (*claims_left > 0) --*claims_left;
  int64_t claimed_ns = min_ns(claims_all ? unclaimed_ns : min_ns(unclaimed_ns, own_ns), room_ns);
  thread_meters_of(thread)->gc_ns += claimed_ns;
  unclaimed_ns -= claimed_ns;
  if (claims_all && unclaimed_ns > 0) unclaimed_ns = min_ns(unclaimed_ns, claimable_ns());
}
