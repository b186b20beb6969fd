#include "collect/ticks.h"

#include "collect/gc_time.h"
#include "collect/labels.h"
#include "collect/observer.h"
#include "collect/sessions.h"
#include "collect/waits.h"
#include "collect/walk.h"
#include "native/native_ticks.h"
#include "platform/job.h"
#include "platform/vm.h"
#include "trigger/conflicts.h"
#include "trigger/itimer.h"

// A running thread reaches a safepoint well within this time, unless it is in a C call.
#define PROMPT_NS (100 * MICROSECOND_NS)

// Ruby 3.1 does not say who holds the GVL, so the ticker's ticks go to whoever runs the job.
static pending_ticks unclaimed;
// After a sample that was dear for the interval, the program gets at least as long to itself.
static int64_t rest_until_ns;
static int64_t last_spent_ns;
static bool signals_alone;

void ticks_on_signal(void *context) {
  if (!sessions_active) return;
  sessions_signal_count++;
  bool on_ruby_thread = ruby_native_thread_p();
  tracked_thread *thread = on_ruby_thread ? threads_of_this_native_thread() : NULL;
  threads_note_cpu_tick(thread);
  native_ticks_on_signal(thread, on_ruby_thread, context);
  if (conflicts_note_signal(context) && thread) job_request(); // which stops the timer
  if (!thread) {
    if (on_ruby_thread && threads_unbound_on_this_native_thread()) job_request();
    return;
  }
  if (thread->wait.waiting) return; // that CPU is sampled with the wait
  gc_time_add_tick(&thread->signalled, sessions_interval_ns);
  job_request();
}

bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns) {
  itimer_check_ownership();
  tracked_thread *holder = waits_gvl_holder();
  if (!holder && VM_HAS_GVL_HOOKS) {
    bool active = waits_take_activity();
    if (active && !VM_WALKS_OTHER_THREADS && threads_any_unbound()) job_request();
    return active;
  }

  pending_ticks *ticks = VM_HAS_GVL_HOOKS ? &holder->watched : &unclaimed;
  int64_t now_ns = clock_wall_ns();
  bool fresh = ticks->total_ns == 0;
  if (fresh) ticks->since_ns = now_ns;
  if (!VM_HAS_GVL_HOOKS) observer_tick(now_ns, until_ns, fresh);
  gc_time_add_tick(ticks, until_ns - from_ns);
  job_request();
  if (!VM_HAS_GVL_HOOKS) observer_wake();
  return true;
}

typedef struct {
  int64_t total_ns;
  int64_t marking_ns;
  int64_t sweeping_ns;
  int64_t since_ns;
} taken_ticks;

static taken_ticks take(pending_ticks *ticks) {
  if (ticks->total_ns == 0) return (taken_ticks){0};
  taken_ticks taken = {.since_ns = ticks->since_ns};
  taken.marking_ns = atomic_exchange(&ticks->marking_ns, 0);
  taken.sweeping_ns = atomic_exchange(&ticks->sweeping_ns, 0);
  taken.total_ns = atomic_exchange(&ticks->total_ns, 0);
  return taken;
}

void ticks_discard_unclaimed(void) { take(&unclaimed); }

// Checks the meters. Gives the time that the thread has lately spent off the CPU while holding the GVL.
static int64_t check_meters(tracked_thread *thread, int64_t now_ns, int64_t tick_ns) {
  thread_meters before = thread->meters;
  meters_check(&thread->meters, now_ns, threads_own_cpu_ns(thread));
  if (VM_HAS_GVL_HOOKS) {
    int64_t earlier_ns = thread->stalled_at_job_ns;
    thread->stalled_at_job_ns = meters_read(&thread->meters).ns[TIME_STALLED];
    return thread->stalled_at_job_ns - earlier_ns;
  }
  int64_t tick_cpu_ns = thread->observed.tick_cpu_ns;
  if (thread->observed.tick_ns == tick_ns && tick_cpu_ns != CPU_UNKNOWN) {
    return (now_ns - tick_ns) - (thread->meters.checked_cpu_ns - tick_cpu_ns);
  }
  return (thread->meters.wall_ns - before.wall_ns) - (thread->meters.cpu_ns - before.cpu_ns);
}

// How much of the ticker's ticks found the thread asleep in a C call, or without a core.
static int64_t stalled_share_ns(taken_ticks watched, int64_t now_ns, int64_t off_cpu_ns) {
  int64_t delay_ns = now_ns - watched.since_ns;
  if (watched.total_ns == 0 || delay_ns < PROMPT_NS) return 0;
  if (delay_ns < sessions_interval_ns) return 2 * off_cpu_ns >= delay_ns ? watched.total_ns : 0;
  if (2 * off_cpu_ns < sessions_interval_ns) return 0;
  return share_ns(watched.total_ns, min_ns(off_cpu_ns, delay_ns), delay_ns);
}

// Each trigger estimates the thread's CPU by itself. The job runs for both anyway, and their mean has half the
// variance.
static taken_ticks combine(taken_ticks signalled, taken_ticks watched) {
  if (itimer_running() && signals_alone) return signalled;
  int64_t sources = itimer_running() ? 2 : 1;
  return (taken_ticks){.total_ns = (signalled.total_ns + watched.total_ns) / sources,
                       .marking_ns = (signalled.marking_ns + watched.marking_ns) / sources,
                       .sweeping_ns = (signalled.sweeping_ns + watched.sweeping_ns) / sources};
}

void ticks_trust_signals_alone(bool alone) { signals_alone = alone; }

static void sample(sighting *seen, int64_t counted_ns) {
  int64_t interval_ns = sessions_interval_ns;
  seen->ticks = (counted_ns + (interval_ns / 2)) / interval_ns;
  seen->captures = captures_take(&seen->thread->captures);
  if (seen->end_ns < rest_until_ns) {
    captures_release(seen->captures);
    sessions_note_skipped(NULL, (double)seen->ticks);
    return;
  }
  seen->stack = walk_current_thread();
  seen->context = labels_of(seen->thread->thread);
  sessions_record(seen);
  int64_t spent_ns = sessions_note_sampling(seen->end_ns);
  // One slow sample may only have lost its core, so a long rest takes two in a row.
  int64_t rest_ns = min_ns(spent_ns, max_ns(10 * interval_ns, last_spent_ns));
  rest_until_ns = 2 * spent_ns > interval_ns ? seen->end_ns + spent_ns + rest_ns : 0;
  last_spent_ns = spent_ns;
}

void ticks_serve(tracked_thread *thread, bool just_bound) {
  taken_ticks burnt = take(&thread->signalled);
  taken_ticks watched = take(VM_HAS_GVL_HOOKS ? &thread->watched : &unclaimed);
  // The handler had no record to note this tick in.
  if (just_bound && itimer_running() && watched.total_ns == 0) burnt.total_ns += sessions_interval_ns;
  if (burnt.total_ns == 0 && watched.total_ns == 0) return;

  int64_t now_ns = clock_wall_ns();
  if (!itimer_running()) threads_note_cpu_tick(thread);
  int64_t stalled_ns = stalled_share_ns(watched, now_ns, check_meters(thread, now_ns, watched.since_ns));
  bool slept = !VM_HAS_GVL_HOOKS && observer_count_sleeps(thread);
  if (!VM_HAS_GVL_HOOKS && watched.total_ns > 0) observer_note_held(thread, watched.total_ns);
  // A late tick stands for all the slots that the ticker missed, of which the thread may have run for few.
  int64_t unsampled_cpu_ns = max_ns(0, meters_held_cpu_ns(&thread->meters) - thread->held_cpu_at_claim_ns);
  watched.total_ns = min_ns(watched.total_ns - stalled_ns, unsampled_cpu_ns + sessions_interval_ns);
  int64_t counted_ns = stalled_ns + (itimer_running() ? burnt : watched).total_ns;
  burnt = combine(burnt, watched);
  if (burnt.total_ns == 0 && stalled_ns == 0) return;

  bool others_collect = thread->observed.burns_without_gvl || gc_time_is_foreign();
  int64_t gc_ns = others_collect ? 0 : min_ns(burnt.total_ns, burnt.marking_ns + burnt.sweeping_ns);
  thread->observed.burns_without_gvl = false;
  gc_time_claim(thread, gc_ns);
  if (thread->watchers == 0) return;
  sighting seen = {.thread = thread, .end_ns = now_ns, .sweeping_ns = min_ns(gc_ns, burnt.sweeping_ns)};
  seen.ns[TIME_RUNNING] = burnt.total_ns - gc_ns;
  seen.ns[TIME_GC] = gc_ns;
  seen.ns[slept ? TIME_BLOCKED : TIME_STALLED] = stalled_ns;
  sample(&seen, counted_ns);
}
