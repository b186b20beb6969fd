#include "collect/observer.h"

#include "platform/vm.h"
#include "platform/wakeup.h"
#include "session/sessions.h"
#include "threads/helper_thread.h"
#include "threads/walk.h"
#include "trigger/cpu_timer.h"
#include "trigger/ticker.h"

enum {
  PARKED_AFTER_LOOKS = 16, // a thread that stays put this long is only checked in turn
  CROWD = 16,              // threads found past this many start as parked
  PARKED_CHECKS = 48,      // per look, at under a microsecond each
  TICK_CLOCK_READS = 32,   // per tick
  UNSEEN_TICKS = 3,        // see observer_settle
  EXACT_TICKS = 8,         // see sample_wait_until
  BUDGET_DIVISOR = 50,     // stacks are read for at most this share of the time, and the others' turn comes later
};
#define LEAST_BUDGET_NS (150 * MICROSECOND_NS)

static wakeup tick;
static _Atomic int64_t ticked_until_ns;
static int64_t looked_ns;
static uint32_t next_slot;
static uint32_t next_parked_slot;

void observer_init(void) { wakeup_init(&tick); }
void observer_wake(void) { wakeup_send(&tick); }
bool observer_await_tick(void) {
  return helper_thread_wait(&tick, clock_wall_ns() + (200 * MILLISECOND_NS), WAKEUP_NO_DEADLINE);
}

static bool is_parked(const tracked_thread *thread) { return thread->observed.quiet_looks >= PARKED_AFTER_LOOKS; }

void observer_begin(tracked_thread *thread) {
  observed_state *state = &thread->observed;
  int64_t now_ns = thread->meters.checked_ns;
  bool ticking = ticked_until_ns > now_ns - sessions_interval_ns;
  state->sampled_until_ns = state->still_until_ns = ticking ? ticked_until_ns : now_ns;
  state->seen_cpu_ns = CPU_UNKNOWN;
  // A crowd that was there first must not keep the observer from the threads that run.
  if (!thread->bound && threads_count() > CROWD) state->quiet_looks = PARKED_AFTER_LOOKS;
  state->sleeps = thread->bound ? cpu_clock_own_sleeps() : -1;
}

void observer_rewind(void) {
  int64_t now_ns = clock_wall_ns();
  ticked_until_ns = min_ns(ticked_until_ns, now_ns);
  for (uint32_t slot = 0; slot < threads_slot_count(); slot++) {
    tracked_thread *thread = threads_at(slot);
    if (!thread) continue;
    thread->observed.sampled_until_ns = min_ns(thread->observed.sampled_until_ns, now_ns);
    thread->observed.still_until_ns = min_ns(thread->observed.still_until_ns, now_ns);
  }
}

void observer_tick(int64_t now_ns, int64_t from_ns, int64_t until_ns, bool fresh, tracked_thread *holder) {
  if (holder) {
    holder->observed.held_until_ns = until_ns;
    holder->observed.held_ns += until_ns - from_ns;
  }
  int reads_left = fresh ? TICK_CLOCK_READS : 0;
  for (uint32_t slot = 0, count = threads_slot_count(); slot < count && reads_left > 0; slot++) {
    tracked_thread *thread = threads_at(slot);
    if (!thread || is_parked(thread)) continue;
    thread->observed.tick_cpu_ns = cpu_handle_read_ns(thread->handle);
    thread->observed.tick_ns = now_ns;
    reads_left--;
  }
  ticked_until_ns = until_ns;
}

static sample at_last_seen_stack(tracked_thread *thread, int64_t end_ns, int64_t weight_ns) {
  int64_t interval_ns = sessions_interval_ns;
  return (sample){.thread = thread,
                  .stack = walk_remembered(thread),
                  .context = thread->seen_context,
                  .ticks = (weight_ns + (interval_ns / 2)) / interval_ns,
                  .end_ns = min_ns(end_ns, thread->meters.checked_ns)};
}

// Waiting is handed on only when a thread moves or a window ends, so a parked thread makes one sample.
static void sample_wait_until(tracked_thread *thread, int64_t until_ns) {
  int64_t waited_ns = until_ns - thread->observed.sampled_until_ns;
  if (waited_ns <= 0 || NIL_P(thread->seen_stack)) return;
  thread->observed.sampled_until_ns = until_ns;
  if (thread->watchers == 0) return;
  thread->observed.sampled_since_count = true;
  sample seen = at_last_seen_stack(thread, until_ns, waited_ns);
  seen.ns[TIME_BLOCKED] = waited_ns;
  seen.ns[TIME_RELEASED] = min_ns(waited_ns - 1, ticker_sleep_cost_ns());
  // A long wait is known to within a tick, which is better than a share of the rest would be.
  seen.exact = waited_ns >= EXACT_TICKS * sessions_interval_ns;
  int64_t seen_cpu_ns = thread->observed.seen_cpu_ns;
  int64_t burnt_since_ns = seen_cpu_ns == CPU_UNKNOWN ? 0 : thread->meters.checked_cpu_ns - seen_cpu_ns;
  seen.unsampled_ns = max_ns(0, thread->meters.checked_ns - until_ns - burnt_since_ns);
  sessions_record(&seen);
}

void observer_count_sleeps(tracked_thread *thread) {
  observed_state *state = &thread->observed;
  thread_meters *meters = &thread->meters;
  int64_t earlier = state->sleeps;
  int64_t off_cpu_ns = meters->wall_ns - meters->cpu_ns - state->off_cpu_ns;
  int64_t lost_ns = min_ns(off_cpu_ns, atomic_exchange(&state->lost_ns, 0));
  state->sleeps = thread == threads_of_this_native_thread() ? cpu_clock_own_sleeps() : -1;
  state->off_cpu_ns += off_cpu_ns;
  // What has been charged as waiting, as to a preempted call without the GVL, must not be charged again.
  bool charged = state->sampled_since_count || state->still_until_ns > state->sampled_until_ns;
  state->sampled_since_count = false;
  bool counted = earlier >= 0 && state->sleeps >= 0;
  if (counted && state->sleeps == earlier && !charged) {
    meters->preempted_ns += off_cpu_ns;
    run_delay_note(&thread->run_delay, meters->checked_ns, off_cpu_ns);
    return;
  }
  // Time lost between two ticks that found it running was a short sleep, unless the kernel says otherwise.
  if (lost_ns >= MILLISECOND_NS) {
    meters->preempted_ns += min_ns(lost_ns, run_delay_take_ns(&thread->run_delay, meters, thread->native_clock));
  }
  if (!counted) return;
  // The kernel charges for going to sleep and waking mostly at moments when no tick can land. The part that ticks miss
  // is put at two thirds of what a sleep costs the ticker, and is shared among the waits seen.
  int64_t uncharged_ns = max_ns(0, meters_held_cpu_ns(meters) - thread->held_cpu_at_claim_ns);
  meters->released_cpu_ns += min_ns((state->sleeps - earlier) * ticker_sleep_cost_ns() * 2 / 3, uncharged_ns);
}

// A few ticks that no look got to say little. Many mean that the thread stayed where it was last seen.
void observer_settle(tracked_thread *thread, int64_t now_ns) {
  int64_t still_until_ns = thread->observed.still_until_ns;
  sample_wait_until(thread, now_ns - still_until_ns >= UNSEEN_TICKS * sessions_interval_ns ? now_ns : still_until_ns);
}

// A thread with no stack must never seem to have stayed at it.
static void forget_stack(tracked_thread *thread) {
  thread->seen_stack = Qnil;
  thread->observed.seen_cpu_ns = CPU_UNKNOWN;
  thread->observed.stacks_left++;
}

static void skip_held(tracked_thread *thread, int64_t held_ns, int64_t until_ns) {
  observed_state *state = &thread->observed;
  observer_settle(thread, until_ns - held_ns);
  state->sampled_until_ns = state->still_until_ns = max_ns(until_ns, state->sampled_until_ns);
  state->quiet_looks = 0;
  forget_stack(thread);
}

void observer_take_held_ticks(tracked_thread *thread) {
  int64_t held_ns = thread->observed.held_ns ? atomic_exchange(&thread->observed.held_ns, 0) : 0;
  if (held_ns > 0) skip_held(thread, held_ns, thread->observed.held_until_ns);
}

void observer_note_held(tracked_thread *thread, int64_t held_ns) {
  observer_take_held_ticks(thread);
  skip_held(thread, held_ns, ticked_until_ns);
}

static bool has_stayed(const tracked_thread *thread, int64_t cpu_ns) {
  return cpu_ns != CPU_UNKNOWN && cpu_ns == thread->observed.seen_cpu_ns;
}

static void check_meters(tracked_thread *thread, int64_t cpu_ns) {
  meters_check(&thread->meters, clock_wall_ns(), cpu_ns == CPU_UNKNOWN ? thread->published_cpu_ns : cpu_ns);
}

void observer_forget_left_stacks(void) {
  for (uint32_t slot = 0; slot < threads_slot_count(); slot++) {
    tracked_thread *thread = threads_at(slot);
    if (!thread) continue;
    int64_t cpu_ns = cpu_handle_read_ns(thread->handle);
    if (has_stayed(thread, cpu_ns)) continue;
    check_meters(thread, cpu_ns);
    sample_wait_until(thread, thread->observed.still_until_ns);
    forget_stack(thread);
  }
}

// Whether the thread did most of its running after the last tick, and so was waiting for the GVL at that tick.
static bool ran_after_tick(const observed_state *state, int64_t cpu_ns) {
  int64_t tick_cpu_ns = state->tick_cpu_ns;
  if (state->seen_cpu_ns == CPU_UNKNOWN || tick_cpu_ns < state->seen_cpu_ns || state->tick_ns < looked_ns) return false;
  return tick_cpu_ns - state->seen_cpu_ns < cpu_ns - tick_cpu_ns;
}

static bool same_stacks(VALUE left, VALUE right) {
  if (NIL_P(left) || RARRAY_LEN(left) != RARRAY_LEN(right)) return false;
  for (long at = 0; at < RARRAY_LEN(left); at++) {
    if (RARRAY_AREF(left, at) != RARRAY_AREF(right, at)) return false;
  }
  return true;
}

// CPU that the thread is burning without the GVL. Its job cannot run meanwhile, and may be taken by another thread.
static void sample_released_cpu(tracked_thread *thread, int64_t until_ns, int64_t unticked_cpu_ns) {
  int64_t burnt_ns = atomic_exchange(&thread->signalled.total_ns, 0) + unticked_cpu_ns;
  thread->signalled.marking_ns = thread->signalled.sweeping_ns = 0;
  thread->observed.burns_without_gvl = burnt_ns > 0;
  if (burnt_ns == 0) return;
  sample seen = at_last_seen_stack(thread, until_ns, burnt_ns);
  seen.ns[TIME_RUNNING] = burnt_ns;
  seen.captures = captures_take(&thread->captures);
  sessions_record(&seen);
  thread->observed.sampled_until_ns = min_ns(until_ns, thread->observed.sampled_until_ns + burnt_ns);
}

// With no signal to say so, it takes a thread that stays in one call and burns much of the time. One that runs Ruby
// between short waits at the same place looks alike until a tick finds it, so a partial burn has to last.
static int64_t unticked_burn_ns(observed_state *state, bool stayed, int64_t burnt_ns, int64_t elapsed_ns) {
  bool burning = !cpu_timer_running() && stayed && 3 * burnt_ns > elapsed_ns;
  int64_t suspected_ns = burning ? state->suspected_burn_ns + burnt_ns : 0;
  bool sure = 4 * burnt_ns > 3 * elapsed_ns || suspected_ns >= UNSEEN_TICKS * sessions_interval_ns;
  state->suspected_burn_ns = sure ? 0 : suspected_ns;
  return sure ? suspected_ns : 0;
}

// The reader can lose the GVL halfway, and the thread then goes on from the stack that was read.
static bool read_stack(tracked_thread *thread) {
  uint32_t stacks_left = thread->observed.stacks_left;
  if (!walk_remember(thread)) return false;
  if (thread->observed.stacks_left == stacks_left) return true;
  forget_stack(thread);
  return false;
}

bool observer_look_at(tracked_thread *thread, int64_t until_ns) {
  observed_state *state = &thread->observed;
  observer_take_held_ticks(thread);
  int64_t cpu_ns = cpu_handle_read_ns(thread->handle);
  if (has_stayed(thread, cpu_ns)) {
    state->still_until_ns = until_ns;
    state->quiet_looks += !is_parked(thread);
    return true;
  }

  int64_t since_seen_ns = until_ns - state->still_until_ns;
  int64_t burnt_ns = state->seen_cpu_ns == CPU_UNKNOWN ? 0 : cpu_ns - state->seen_cpu_ns;
  check_meters(thread, cpu_ns);
  // Over a tick or two, a busy thread has been through other waits since, and the old stack is no better a guess.
  bool queued_long = since_seen_ns >= UNSEEN_TICKS * sessions_interval_ns && 2 * burnt_ns < since_seen_ns;
  sample_wait_until(thread, queued_long && ran_after_tick(state, cpu_ns) ? until_ns : state->still_until_ns);
  VALUE earlier_stack = thread->seen_stack;
  if (!read_stack(thread)) return false;

  bool same = same_stacks(earlier_stack, thread->seen_stack);
  bool quiet = NIL_P(earlier_stack) || (cpu_ns == CPU_UNKNOWN && same);
  state->quiet_looks = quiet ? state->quiet_looks + !is_parked(thread) : 0;
  state->still_until_ns = until_ns;
  state->seen_cpu_ns = cpu_ns;
  sample_released_cpu(thread, until_ns, unticked_burn_ns(state, same, burnt_ns, since_seen_ns));
  return true;
}

// Goes round the threads of one sort from `*slot` on, and leaves there where to go on next time.
static void look_in_turn(uint32_t *slot, bool parked, int64_t deadline_ns, void (*on_dead)(tracked_thread *thread)) {
  int looks_left = parked ? PARKED_CHECKS : INT_MAX;
  int64_t until_ns = ticked_until_ns;
  for (uint32_t steps = threads_slot_count(); steps > 0 && looks_left > 0; steps--) {
    *slot = (*slot + 1) % threads_slot_count();
    tracked_thread *thread = threads_at(*slot);
    if (!thread || is_parked(thread) != parked) continue;
    if (thread->watchers == 0) {
      forget_stack(thread);
      continue;
    }
    if (observer_look_at(thread, until_ns) && RARRAY_LEN(thread->seen_stack) == 0) on_dead(thread);
    looks_left--;
    if (clock_wall_ns() > deadline_ns) return;
  }
}

void observer_look(void (*on_dead)(tracked_thread *thread)) {
  int64_t started_ns = clock_wall_ns();
  int64_t started_cost_ns = cpu_clock_cost_ns();
  int64_t budget_ns = max_ns(LEAST_BUDGET_NS, min_ns(started_ns - looked_ns, SECOND_NS / 4) / BUDGET_DIVISOR);
  look_in_turn(&next_slot, false, started_ns + budget_ns, on_dead);
  look_in_turn(&next_parked_slot, true, max_ns(started_ns + budget_ns, clock_wall_ns() + (budget_ns / 4)), on_dead);
  looked_ns = started_ns;
  sessions_note_sampling(cpu_clock_cost_ns() - started_cost_ns, 1);
}
