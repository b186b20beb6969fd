#include "threads/run_delay.h"

#include "platform/scheduler.h"

// Less time off the CPU than this is not worth a reading.
#define NOTABLE_NS (200 * MICROSECOND_NS)
// The shortest gaps between readings for waits, across all threads. The first keeps their cost to about 0.3%.
#define CROWDED_GAP_NS (5 * MILLISECOND_NS)
#define QUIET_GAP_NS (100 * MILLISECOND_NS)
// The machine counts as crowded for a second after some thread has spent 2% of its time waiting for a core.
enum { CROWDED_DIVISOR = 50 };

static int64_t last_read_ns;
static int64_t crowded_until_ns;

bool run_delay_is_crowded(int64_t now_ns) { return now_ns < crowded_until_ns; }

static int64_t waits_ns(const thread_meters *meters) {
  return meters->blocked_ns + meters->gvl_wait_ns + meters->queued_ns;
}

void run_delay_note(run_delay *self, int64_t now_ns, int64_t delay_ns) {
  if (delay_ns >= max_ns(NOTABLE_NS, (now_ns - self->read_at_ns) / CROWDED_DIVISOR))
    crowded_until_ns = now_ns + SECOND_NS;
  self->read_at_ns = now_ns;
}

int64_t run_delay_take_ns(run_delay *self, const thread_meters *meters, cpu_handle thread) {
  int64_t total_ns = scheduler_run_delay_ns(thread);
  int64_t delay_ns = self->total_ns == CPU_UNKNOWN ? 0 : max_ns(0, total_ns - self->total_ns);
  last_read_ns = meters->checked_ns;
  run_delay_note(self, last_read_ns, delay_ns);
  self->total_ns = total_ns;
  return delay_ns;
}

void run_delay_start(run_delay *self, const thread_meters *meters, cpu_handle thread, bool read_now) {
  *self = (run_delay){.total_ns = CPU_UNKNOWN};
  if (read_now || run_delay_is_crowded(meters->checked_ns)) run_delay_take_ns(self, meters, thread);
}

void run_delay_restart(run_delay *self, const thread_meters *meters, cpu_handle thread) {
  self->total_ns = CPU_UNKNOWN;
  self->waits_ns = waits_ns(meters);
  bool is_due = run_delay_is_crowded(meters->checked_ns) && meters->checked_ns - last_read_ns >= CROWDED_GAP_NS;
  if (is_due) run_delay_take_ns(self, meters, thread);
}

void run_delay_review(run_delay *self, thread_meters *meters, cpu_handle thread) {
  int64_t stalled_ns = max_ns(0, meters_read(meters).ns[TIME_STALLED] - self->stalled_ns);
  int64_t waited_ns = waits_ns(meters) - self->waits_ns;
  int64_t gap_ns = run_delay_is_crowded(meters->checked_ns) ? CROWDED_GAP_NS : QUIET_GAP_NS;
  if (stalled_ns < NOTABLE_NS && (waited_ns < NOTABLE_NS || meters->checked_ns - last_read_ns < gap_ns)) return;

  // A thread seldom sleeps while it holds the GVL, so run delay is assigned to its stalls first.
  int64_t delay_ns = run_delay_take_ns(self, meters, thread);
  int64_t preempted_ns = min_ns(delay_ns, stalled_ns);
  meters->preempted_ns += preempted_ns;
  self->in_waits_ns += min_ns(delay_ns - preempted_ns, waited_ns);
  self->in_waits_of_ns += waited_ns;
  self->stalled_ns = meters_read(meters).ns[TIME_STALLED];
  self->waits_ns = waits_ns(meters);
}

double run_delay_place_in_waits(run_delay *self, thread_meters *meters) {
  double part = self->in_waits_of_ns > 0 ? (double)self->in_waits_ns / (double)self->in_waits_of_ns : 0;
  int64_t from_blocked_ns = (int64_t)(part * (double)(meters->blocked_ns - self->placed_blocked_ns));
  int64_t from_gvl_wait_ns = (int64_t)(part * (double)(meters->gvl_wait_ns - self->placed_gvl_wait_ns));
  meters->queued_ns += from_blocked_ns + from_gvl_wait_ns;
  self->placed_blocked_ns = meters->blocked_ns -= from_blocked_ns;
  self->placed_gvl_wait_ns = meters->gvl_wait_ns -= from_gvl_wait_ns;
  self->in_waits_ns = self->in_waits_of_ns = 0;
  return part;
}
