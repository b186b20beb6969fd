#include "collect/delays.h"

#include "collect/holders.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "platform/job.h"
#include "platform/vm_locks.h"
#include "platform/vm_ractors.h"
#include "threads/labels.h"

enum {
  THREADS_PER_TICK = 128, // with more threads, ticks are skipped, and the next one stands for them
  FIBERS_PER_TICK = 2048, // likewise, for fibers that wait for a lock or a pool
  HOLDERS_SAMPLED = 4,    // how many of a pool's holders are sampled at once; they take turns
  HARMLESS_COUNT = 251,
};

// The lock in platform/gc_lock.h guards these, and each thread's `delay_state`.
static int64_t counted_ns;     // the wall clock up to which waits have been counted
static int64_t skipped_ns;     // the time of skipped ticks, which the next tick stands for too
static int64_t fibers_owed_ns; // how long each waiting fiber has waited since its holder was last charged
static bool is_parked;         // nothing has run since the last tick
static uint32_t skips;
// Code locations where a thread sleeps on a condition variable that does not belong to a pool. Idle threads do that,
// and they must not cause a job at every tick.
static uint64_t harmless[HARMLESS_COUNT];

static _Atomic bool is_wanted; // by some session
static _Atomic bool is_owed;

static delay_state *state_of(const tracked_thread *thread) { return (delay_state *)&thread->state.delay; }

static bool is_waiting(const tracked_thread *thread) {
  return thread_vm(thread) && !thread_ractor(thread) && !thread_has_exited(thread) && !waits_holds_gvl(thread);
}

static void record(sample seen, held_kind held, int64_t delay_ns) {
  seen.kind = SAMPLE_DELAY;
  seen.held = held;
  seen.delay_ns = delay_ns;
  sessions_record(&seen);
}

static void record_gvl_holder(const sample *seen, int64_t delay_ns) { record(*seen, HELD_GVL, delay_ns); }

// Runs on the ticker.
static bool may_wait_for_holder(const tracked_thread *thread) {
  delay_state *state = state_of(thread);
  vm_fiber fiber = vm_fiber_of(thread_vm(thread));
  VALUE receiver = vm_locks_top_receiver(fiber);
  if (receiver != state->receiver) state->is_at_lock = vm_locks_peek_is_lock(receiver);
  state->receiver = receiver;
  uint64_t place = state->is_at_lock ? vm_locks_place(fiber) : 0;
  return state->is_at_lock && harmless[place % HARMLESS_COUNT] != place;
}

// Runs on the ticker. Returns the number of threads that wait for the GVL.
static int count_waiters(int64_t weight_ns) {
  int for_gvl = 0;
  bool any = awaited_fiber_count() > 0;
  if (any) fibers_owed_ns += weight_ns;
  waits_note_gvl_queue();
  THREADS_EACH(thread) {
    bool waits = is_waiting(thread);
    bool wants_gvl = waits && waits_wants_gvl(thread);
    delay_state *state = state_of(thread);
    state->is_counted = waits && !wants_gvl && may_wait_for_holder(thread);
    if (state->is_counted) state->owed_ns += weight_ns;
    for_gvl += wants_gvl;
    any |= state->is_counted;
  }
  if (any) is_owed = true;
  return for_gvl;
}

// Nothing runs while the ticker is parked, so that time goes to the waits that its last tick found. Either the ticker
// or the thread that wakes it may get here first.
static void count_parked_time(int64_t until_ns) {
  int64_t parked_ns = is_parked ? until_ns - counted_ns : 0;
  if (parked_ns <= 0) return;
  counted_ns = until_ns;
  if (awaited_fiber_count() > 0) fibers_owed_ns += parked_ns;
  THREADS_EACH(thread) state_of(thread)->owed_ns += state_of(thread)->is_counted ? parked_ns : 0;
}

// Runs on the ticker. Ruby 3.1 has no RESUMED hook, so whichever thread wakes first has to run the job.
static void request_job(bool gvl_is_held) {
  if (gvl_is_held) job_request();
  if (VM_HAS_GVL_HOOKS) return;
  THREADS_EACH(thread) {
    bool needs_flag = is_waiting(thread) && vm_thread_has_stack(thread_vm(thread));
    if (needs_flag && !vm_ractors_job_awaits(thread_vm(thread))) vm_ractors_request_job(thread_vm(thread));
  }
}

bool delays_on_wall_tick(int64_t from_ns, int64_t until_ns, bool is_busy) {
  static int64_t missed_ns; // while the lock was taken
  if (!is_wanted || !vm_stacks_are_read()) return is_busy;
  if (!gc_lock_try()) {
    missed_ns += until_ns - from_ns;
    return true;
  }
  count_parked_time(from_ns - missed_ns);
  // The ticker can be late to start or to wake, so its slot may begin long after the time that has been counted.
  int64_t weight_ns = skipped_ns + max_ns(0, until_ns - counted_ns);
  counted_ns = max_ns(counted_ns, until_ns);
  bool is_skipped =
      is_busy && skips++ < (threads_count() / THREADS_PER_TICK) + (awaited_fiber_count() / FIBERS_PER_TICK);
  skipped_ns = is_skipped ? weight_ns : 0;
  missed_ns = 0;
  if (!is_skipped) skips = 0;
  is_parked = !is_busy;
  tracked_thread *running = waits_gvl_holder();
  int64_t gvl_delay_ns = is_skipped ? 0 : count_waiters(weight_ns) * weight_ns;
  gc_lock_release();

  if (running && gvl_delay_ns > 0 && thread_session_count(running) > 0) {
    gvl_delay_ns += atomic_exchange(&state_of(running)->gvl_delay_ns, 0);
    if (snapshots_take_for(running, STACK_RUNNING, record_gvl_holder, gvl_delay_ns, NULL) != SNAPSHOT_TAKEN) {
      state_of(running)->gvl_delay_ns = gvl_delay_ns;
    }
  }
  if (is_owed && gc_lock_try()) {
    request_job(running != NULL);
    gc_lock_release();
  }
  return is_busy;
}

// The total time spent waiting for one resource.
typedef struct {
  resource wanted;
  int64_t waited_ns;
  bool is_work; // some waiter has labels, as in a request
} claim;

static void add_claim(claim *claims, int *count, claim added) {
  int at = 0;
  while (at < *count && claims[at].wanted.object != added.wanted.object) at++;
  if (at == AWAITED_LIMIT || added.waited_ns <= 0) return;
  if (at == *count) claims[(*count)++] = (claim){.wanted = added.wanted};
  claims[at].waited_ns += added.waited_ns;
  claims[at].is_work |= added.is_work;
}

static claim claim_of(tracked_thread *thread) {
  delay_state *state = state_of(thread);
  int64_t waited_ns = state->owed_ns;
  state->owed_ns = 0;
  if (waited_ns == 0 || thread_has_exited(thread)) return (claim){0};
  vm_fiber fiber = vm_fiber_of(thread_vm(thread));
  resource wanted = awaited_by_thread(fiber);
  if (wanted.kind != HELD_NOTHING) return (claim){wanted, waited_ns, !NIL_P(labels_of(thread_object(thread)))};
  uint64_t place = vm_locks_place(fiber);
  if (vm_locks_innermost(fiber, 1).is_asleep) harmless[place % HARMLESS_COUNT] = place;
  return (claim){0};
}

// The holders of a pool's connections share its delay in equal parts.
static void charge(const claim *owed) {
  static holder found[HOLDER_LIMIT];
  static uint32_t turn;
  int count = holders_find(owed->wanted, found);
  int sampled = count < HOLDERS_SAMPLED ? count : HOLDERS_SAMPLED;
  for (int at = 0; at < sampled; at++) {
    holder each = found[turn++ % count];
    if (thread_session_count(each.thread) == 0 || (!owed->is_work && holders_is_idle(each))) continue;
    record(holders_sample(each), owed->wanted.kind, owed->waited_ns / sampled);
  }
}

static void settle(bool has_resumed) {
  static claim claims[AWAITED_LIMIT];
  if (!is_owed || !vm_stacks_are_read() || ruby_stack_check()) return;
  SAMPLER_LOCK();
  GC_LOCK();
  count_parked_time(clock_wall_ns());
  is_parked &= !has_resumed;
  is_owed = is_parked;
  int count = 0;
  THREADS_EACH(thread) add_claim(claims, &count, claim_of(thread));
  for (const awaited_entry *each = awaited_entries(); each < awaited_entries() + AWAITED_LIMIT; each++) {
    add_claim(claims, &count, (claim){each->wanted, each->fibers * fibers_owed_ns, true});
  }
  fibers_owed_ns = 0;
  for (int at = 0; at < count; at++) charge(&claims[at]);
}

void delays_each_wait(delays_visitor *visit, void *data) {
  static holder found[HOLDER_LIMIT];
  if (!sessions_active || !vm_stacks_are_read() || ruby_stack_check()) return;
  SAMPLER_LOCK();
  GC_LOCK();
  waits_note_gvl_queue();
  THREADS_EACH(thread) {
    if (!is_waiting(thread)) continue;
    resource wanted = waits_wants_gvl(thread) ? (resource){0} : awaited_by_thread(vm_fiber_of(thread_vm(thread)));
    int count = wanted.kind == HELD_NOTHING ? 0 : holders_find(wanted, found);
    for (int at = 0; at < count; at++) visit(thread, found[at].thread, data);
    if (waits_wants_gvl(thread)) visit(thread, NULL, data);
  }
}

static void on_poll(RB_UNUSED_VAR(bool in_job)) { settle(true); }
static void on_settle(void) { settle(false); }
static void survey(RB_UNUSED_VAR(const session *added)) { vm_locks_survey(); }

static void follow_sessions(RB_UNUSED_VAR(const session *changed)) {
  bool wanted = false;
  for (const session *each = sessions_first(); each; each = each->next)
    wanted |= recording_has(each->window, VALUE_DELAY);
  wanted &= vm_stacks_are_read();
  GC_LOCK();
  if (atomic_exchange(&is_wanted, wanted) == wanted) return;
  is_owed = is_parked = false;
  skipped_ns = fibers_owed_ns = 0;
  counted_ns = clock_wall_ns();
}

const source delays_source = {.init = holders_init,
                              .prepare = survey,
                              .start = follow_sessions,
                              .discover = survey,
                              .stop = follow_sessions,
                              .poll = on_poll,
                              .settle = on_settle,
                              .mark = awaited_mark};
