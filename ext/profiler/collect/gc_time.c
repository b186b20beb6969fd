#include "collect/gc_time.h"

#include <ruby/ractor.h>

#include "session/sessions.h"

// A thread goes on claiming GC time for this many samples after a tick found it collecting.
enum { CLAIMS_PER_TICK = 64 };
// GC time of this many intervals is all but sure to draw a tick.
enum { UNSEEN_INTERVALS = 4 };

static VALUE time_symbol;
static VALUE state_symbol;
static VALUE sweeping_symbol;
static rb_ractor_local_key_t main_ractor_key;
static _Atomic bool cycle_is_foreign; // another Ractor began the latest collection
static _Atomic bool total_is_shared;  // that has been so at some time since the last reading
static bool is_measured;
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

void gc_time_init(void) {
  time_symbol = ID2SYM(rb_intern("time"));
  state_symbol = ID2SYM(rb_intern("state"));
  sweeping_symbol = ID2SYM(rb_intern("sweeping"));
  // The first call of each makes symbols, which a signal handler or the job must not.
  rb_gc_latest_gc_info(state_symbol);
  total_ns();
  main_ractor_key = rb_ractor_local_storage_value_newkey();
  rb_ractor_local_storage_value_set(main_ractor_key, Qtrue);
}

void gc_time_note_marking(void) {
  if (!sessions_active || !ruby_native_thread_p()) return;
  cycle_is_foreign = NIL_P(rb_ractor_local_storage_value(main_ractor_key));
  if (cycle_is_foreign) total_is_shared = true;
}

bool gc_time_is_foreign(void) { return cycle_is_foreign; }

void gc_time_start(bool measured) {
  is_measured = measured;
  cycle_is_foreign = total_is_shared = false;
  total_read_ns = total_ns();
  unclaimed_ns = 0;
  latest = (own_reading){.thread = rb_thread_current(), .total_ns = total_read_ns};
}

gc_phase gc_time_phase(void) {
  if (!rb_during_gc()) return GC_NONE;
  return rb_gc_latest_gc_info(state_symbol) == sweeping_symbol ? GC_SWEEPING : GC_MARKING;
}

// The most GC time that the profiled threads can still have to claim. The rest was a helper's.
static int64_t claimable_ns(void) {
  int64_t most_ns = 2 * clock_kernel_tick_ns(); // Ruby's figure moves in such steps
  if (threads_count() == 1) return most_ns;
  most_ns += UNSEEN_INTERVALS * sessions_interval_ns;
  for (uint32_t slot = 0; slot < threads_slot_count() && most_ns < unclaimed_ns; slot++) {
    const tracked_thread *other = threads_at(slot);
    if (other) most_ns += other->watched.marking_ns + other->watched.sweeping_ns;
    if (other) most_ns += other->signalled.marking_ns + other->signalled.sweeping_ns;
  }
  return most_ns;
}

// GC time that needs no tick to say whose it is, since the thread has kept the GVL from its last reading to this one.
static int64_t surely_own_ns(const tracked_thread *thread, int64_t now_ns) {
  if (thread != threads_of_this_native_thread()) return 0;
  meter_readings meters = meters_read(&thread->meters);
  own_reading earlier = latest;
  latest = (own_reading){.thread = thread->thread,
                         .waited_ns = meters.ns[TIME_RELEASED] + meters.ns[TIME_BLOCKED] + meters.ns[TIME_GVL_WAIT] +
                                      meters.ns[TIME_QUEUED],
                         .total_ns = now_ns};
  return earlier.thread == latest.thread && earlier.waited_ns == latest.waited_ns ? now_ns - earlier.total_ns : 0;
}

void gc_time_claim(tracked_thread *thread, int64_t ticked_ns) {
  int64_t now_ns = total_ns();
  bool shared = atomic_exchange(&total_is_shared, cycle_is_foreign);
  unclaimed_ns += is_measured && !shared ? now_ns - total_read_ns : ticked_ns;
  total_read_ns = now_ns;

  // Only CPU that no ledger has charged yet can still become GC time.
  int64_t held_cpu_ns = meters_held_cpu_ns(&thread->meters);
  int64_t room_ns = max_ns(0, held_cpu_ns - thread->held_cpu_at_claim_ns);
  thread->held_cpu_at_claim_ns += room_ns;
  if (ticked_ns > 0) thread->claims_left = CLAIMS_PER_TICK;
  int64_t own_ns = surely_own_ns(thread, now_ns);
  bool claims_all = thread->claims_left > 0 || threads_count() == 1;
  if (thread->claims_left > 0) thread->claims_left--;
  int64_t claimed_ns = min_ns(claims_all ? unclaimed_ns : min_ns(unclaimed_ns, own_ns), room_ns);
  thread->meters.gc_ns += claimed_ns;
  unclaimed_ns -= claimed_ns;
  if (claims_all && unclaimed_ns > 0) unclaimed_ns = min_ns(unclaimed_ns, claimable_ns());
}
