#include "collect/gc_time.h"

#include <ruby/ractor.h>

#include "collect/source.h"

// A thread keeps claiming GC time for this many samples after a tick found it in the GC.
enum { CLAIMS_PER_TICK = 64 };
// GC time of this many intervals almost always gets a tick.
enum { UNSEEN_INTERVALS = 4 };

static VALUE time_symbol;
static rb_ractor_local_key_t main_ractor_key;
static _Atomic bool cycle_is_foreign; // another Ractor began the latest collection
static _Atomic bool total_is_shared;  // another Ractor has collected since the last reading
static _Atomic bool is_measured;
static int64_t total_read_ns;
static int64_t unclaimed_ns;
static _Atomic int64_t all_ticked_ns; // the sum over the threads of the main Ractor

// The last reading that a thread made for itself.
typedef struct {
  VALUE thread; // only ever compared
  int64_t waited_ns;
  int64_t total_ns;
} own_reading;

static own_reading latest;

static int64_t total_ns(void) { return (int64_t)rb_gc_stat(time_symbol) * MILLISECOND_NS; }

static void init(void) {
  time_symbol = ID2SYM(rb_intern("time"));
  total_ns(); // the first call interns symbols, which the job must not do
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

static void prepare(RB_UNUSED_VAR(const session *added)) { is_measured = RTEST(vm_ask(rb_mGC, "measure_total_time")); }

static void start(const session *added) {
  if (added->next) return;
  cycle_is_foreign = total_is_shared = false;
  total_read_ns = total_ns();
  unclaimed_ns = 0;
  all_ticked_ns = 0;
  latest = (own_reading){.thread = rb_thread_current(), .total_ns = total_read_ns};
}

void gc_time_note_ticks(tracked_thread *thread, int64_t ticked_ns) {
  if (ticked_ns == 0) return;
  thread->state.gc.ticked_ns += ticked_ns;
  if (!thread_ractor(thread)) all_ticked_ns += ticked_ns;
}

static int64_t take_ticked_ns(tracked_thread *thread) {
  int64_t ticked_ns = atomic_exchange(&thread->state.gc.ticked_ns, 0);
  if (!thread_ractor(thread)) all_ticked_ns -= ticked_ns;
  return ticked_ns;
}

static void end_thread(tracked_thread *thread) { take_ticked_ns(thread); }

const source gc_time_source = {
    .init = init, .prepare = prepare, .start = start, .end_thread = end_thread, .mark = note_marking};

// Returns the most GC time that profiled threads can still claim. Any more was spent by the profiler's own threads, and
// is dropped.
static int64_t claimable_ns(void) {
  int64_t most_ns = 2 * clock_kernel_tick_ns(); // Ruby's total advances in kernel ticks
  return threads_count() == 1 ? most_ns : most_ns + (UNSEEN_INTERVALS * sessions_interval_ns);
}

// Returns the GC time that must be this thread's even without a tick, because it has held the GVL since its last
// reading.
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

// Only CPU time that no ledger has charged yet can still become GC time.
static int64_t take_room_ns(tracked_thread *thread) {
  int64_t room_ns = meters_unsampled_cpu_ns(thread_meters_of(thread));
  thread_meters_of(thread)->sampled_cpu_ns += room_ns;
  return room_ns;
}

void gc_time_claim(tracked_thread *thread) {
  int64_t ticked_ns = take_ticked_ns(thread);
  // All other Ractors are stopped during a collection, so if a tick finds this one running in the GC, the time is its
  // own.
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
  int *claims_left = &thread->state.gc.claims_left;
  if (ticked_ns > 0) *claims_left = CLAIMS_PER_TICK;
  int64_t owed_ns = min_ns(unclaimed_ns, surely_own_ns(thread, now_ns));
  int64_t others_ns = is_measured && !shared ? all_ticked_ns : 0;
  bool claims_all = others_ns <= 0 && (*claims_left > 0 || threads_count() == 1);
  if (*claims_left > 0) --*claims_left;
  // Threads whose ticks are drained together share the time in proportion to those ticks.
  owed_ns = claims_all ? unclaimed_ns : max_ns(owed_ns, share_ns(unclaimed_ns, ticked_ns, ticked_ns + others_ns));

  int64_t claimed_ns = min_ns(owed_ns, room_ns);
  thread_meters_of(thread)->gc_ns += claimed_ns;
  unclaimed_ns -= claimed_ns;
  if (claims_all) unclaimed_ns = min_ns(unclaimed_ns, claimable_ns());
}
