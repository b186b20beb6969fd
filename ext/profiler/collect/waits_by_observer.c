// Waits on Ruby 3.1, which has no GVL hooks. At each tick a helper thread, the observer, takes the GVL and looks at the
// other threads. It reads a stack again only when that thread's CPU clock has moved. Ticks at which a thread held the
// GVL do not count as waiting.
#include "platform/vm.h"

#if !VM_HAS_GVL_HOOKS

#include "collect/sleeps.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "threads/helper_thread.h"
#include "threads/walk.h"
#include "trigger/cpu_timer.h"
#include "trigger/ticker.h"

enum {
  PARKED_AFTER_LOOKS = 16, // a thread that stays put this long is only checked in turn
  CROWD = 16,              // threads found past this many start as parked
  PARKED_CHECKS = 48,      // per look, at under a microsecond each
  TICK_CLOCK_READS = 32,   // per tick
  UNSEEN_TICKS = 3,        // see `sample_open_wait`
  EXACT_TICKS = 8,         // see `sample_wait_until`
  IDLE_STRETCH = 10,       // see `is_idle`
  BUDGET_DIVISOR = 50,     // stacks are read for at most this share of the time, and the others' turn comes later
};
#define LEAST_BUDGET_NS (150 * MICROSECOND_NS)

typedef struct {
  int64_t sampled_until_ns;      // its time up to here has been given to samples
  int64_t still_until_ns;        // its remembered stack holds up to here
  int64_t seen_cpu_ns;           // its CPU clock at that look; CPU_UNKNOWN once it has run
  _Atomic int64_t tick_ns;       // the last tick at which the ticker read its CPU clock
  _Atomic int64_t tick_cpu_ns;   // that reading
  _Atomic int64_t held_ns;       // what the ticks that found it holding the GVL stand for
  _Atomic int64_t held_until_ns; // the end of the last of them
  int64_t suspected_burn_ns;     // CPU that it may have burnt without the GVL at that stack
  _Atomic int quiet_looks;       // looks in a row that found it unmoved
  uint32_t stacks_left;          // how often it was found to have left its remembered stack
  bool sampled_since_review;     // whether it has been sampled as waiting since its sleeps were reviewed
  bool ran_without_gvl;
  sleeps sleeps;
} observed_state;

const bool waits_need_observer = true;
struct waits_listener waits_listener;

static size_t state_offset;
static wakeup next_tick;
// Without snapshots nobody knows who holds the GVL, so the ticker's ticks go to whichever thread runs the job.
static pending_ticks unclaimed;
static _Atomic int64_t ticked_until_ns;
static _Atomic bool found_idle;
static int64_t looked_ns;
static uint32_t next_slot;
static uint32_t next_parked_slot;

static observed_state *state_of(const tracked_thread *thread) { return thread_state_at(thread, state_offset); }
static bool is_parked(const tracked_thread *thread) { return state_of(thread)->quiet_looks >= PARKED_AFTER_LOOKS; }

tracked_thread *waits_gvl_holder(void) {
  return snapshots_are_on() ? threads_find_by_vm_thread(vm_gvl_holder()) : NULL;
}

gvl_state waits_gvl_state(const tracked_thread *thread) {
  return snapshots_are_on() && vm_gvl_holder() == thread_vm(thread) ? GVL_HELD : GVL_UNKNOWN;
}

void waits_begin(tracked_thread *thread, RB_UNUSED_VAR(gvl_state gvl)) {
  if (thread_meters_of(thread)->waits_are_untimed) return;
  thread_meters_of(thread)->waits_are_untimed = true;
  observed_state *state = state_of(thread);
  int64_t now_ns = thread_meters_of(thread)->checked_ns;
  bool ticking = ticked_until_ns > now_ns - sessions_interval_ns;
  state->sampled_until_ns = state->still_until_ns = ticking ? ticked_until_ns : now_ns;
  state->seen_cpu_ns = CPU_UNKNOWN;
  // A crowd that was there first must not keep the observer from the threads that run.
  if (!thread_is_bound(thread) && threads_count() > CROWD) state->quiet_looks = PARKED_AFTER_LOOKS;
  sleeps_start(&state->sleeps, thread);
}

// The last tick stood for a whole slot, which may not be over yet.
void waits_on_new_interval(void) {
  found_idle = false;
  int64_t now_ns = clock_wall_ns();
  ticked_until_ns = min_ns(ticked_until_ns, now_ns);
  THREADS_EACH(thread) {
    state_of(thread)->sampled_until_ns = min_ns(state_of(thread)->sampled_until_ns, now_ns);
    state_of(thread)->still_until_ns = min_ns(state_of(thread)->still_until_ns, now_ns);
  }
}

bool waits_on_wall_tick(const wall_tick *tick) {
  if (tick->is_exact && tick->holder) {
    state_of(tick->holder)->held_until_ns = tick->until_ns;
    state_of(tick->holder)->held_ns += tick->until_ns - tick->from_ns;
  }
  // The job compares these readings with its own, to tell whether its thread was asleep in a C call.
  int reads_left = !tick->is_exact && unclaimed.total_ns == 0 ? TICK_CLOCK_READS : 0;
  THREADS_EACH(thread) {
    if (reads_left == 0) break;
    if (is_parked(thread)) continue;
    reads_left--;
    state_of(thread)->tick_cpu_ns = cpu_handle_read_ns(thread_clock(thread));
    state_of(thread)->tick_ns = tick->now_ns;
  }
  ticked_until_ns = tick->until_ns;
  if (!tick->is_exact) pending_ticks_add(&unclaimed, tick->until_ns - tick->from_ns, tick->now_ns);
  if (tick->holder) found_idle = false;
  ticker_stretch(found_idle ? IDLE_STRETCH : 1);
  // Asking for the GVL interrupts its holder, so a lone thread is left alone while it runs.
  if (!tick->holder || threads_count() > 1) wakeup_send(&next_tick);
  return true;
}

void waits_note_time_off_core(tracked_thread *holder, int64_t lost_ns) { state_of(holder)->sleeps.lost_ns += lost_ns; }

static sample at_remembered_stack(tracked_thread *thread, int64_t end_ns, int64_t weight_ns) {
  int64_t interval_ns = sessions_interval_ns;
  return (sample){.thread = thread,
                  .stack = walk_remembered(thread),
                  .context = walk_memory_of(thread)->context,
                  .ticks = (weight_ns + (interval_ns / 2)) / interval_ns,
                  .end_ns = min_ns(end_ns, thread_meters_of(thread)->checked_ns)};
}

// A wait is recorded only when a thread moves or a window ends, so a parked thread makes one sample.
static void sample_wait_until(tracked_thread *thread, int64_t until_ns) {
  int64_t waited_ns = until_ns - state_of(thread)->sampled_until_ns;
  if (waited_ns <= 0 || !walk_memory_of(thread)->frames) return;
  state_of(thread)->sampled_until_ns = until_ns;
  if (thread_session_count(thread) == 0) return;
  state_of(thread)->sampled_since_review = true;
  sample seen = at_remembered_stack(thread, until_ns, waited_ns);
  seen.ns[TIME_BLOCKED] = waited_ns;
  seen.ns[TIME_RELEASED] = min_ns(waited_ns - 1, ticker_sleep_cost_ns());
  // The length of a long wait is known to within a tick, so it is charged as measured and not by weight.
  seen.exact = waited_ns >= EXACT_TICKS * sessions_interval_ns;
  int64_t seen_cpu_ns = state_of(thread)->seen_cpu_ns;
  int64_t burnt_since_ns = seen_cpu_ns == CPU_UNKNOWN ? 0 : thread_meters_of(thread)->checked_cpu_ns - seen_cpu_ns;
  seen.unsampled_ns = max_ns(0, thread_meters_of(thread)->checked_ns - until_ns - burnt_since_ns);
  sessions_record(&seen);
}

// If the observer has missed only a few ticks, the thread may have moved, so they are left for its next sample. After
// many, it is taken to have stayed on its remembered stack.
static void sample_open_wait(tracked_thread *thread, int64_t now_ns) {
  int64_t still_until_ns = state_of(thread)->still_until_ns;
  sample_wait_until(thread, now_ns - still_until_ns >= UNSEEN_TICKS * sessions_interval_ns ? now_ns : still_until_ns);
}

// Also forgets the CPU clock, so that an unchanged one is not taken to mean "still on that stack".
static void forget_stack(tracked_thread *thread) {
  walk_memory_of(thread)->frames = 0;
  state_of(thread)->seen_cpu_ns = CPU_UNKNOWN;
  state_of(thread)->stacks_left++;
}

// The thread held the GVL for `held_ns` up to `until_ns`, so that time is no wait.
static void skip_held(tracked_thread *thread, int64_t held_ns, int64_t until_ns) {
  observed_state *state = state_of(thread);
  sample_open_wait(thread, until_ns - held_ns);
  state->sampled_until_ns = state->still_until_ns = max_ns(until_ns, state->sampled_until_ns);
  state->quiet_looks = 0;
  found_idle = false;
  forget_stack(thread);
}

static void take_held_ticks(tracked_thread *thread) {
  int64_t held_ns = state_of(thread)->held_ns ? atomic_exchange(&state_of(thread)->held_ns, 0) : 0;
  if (held_ns > 0) skip_held(thread, held_ns, state_of(thread)->held_until_ns);
}

static void classify(tracked_thread *thread) {
  observed_state *state = state_of(thread);
  // What has been charged as waiting, as to a preempted call without the GVL, must not be charged again.
  bool charged = state->sampled_since_review || state->still_until_ns > state->sampled_until_ns;
  state->sampled_since_review = false;
  sleeps_review(&state->sleeps, thread, charged);
  take_held_ticks(thread);
}

void waits_check_meters(tracked_thread *thread) {
  meters_check(thread_meters_of(thread), clock_wall_ns(), threads_cpu_ns(thread));
  classify(thread);
}

void waits_on_job(RB_UNUSED_VAR(tracked_thread *thread), RB_UNUSED_VAR(bool just_bound)) {}
taken_ticks waits_take_ticks(RB_UNUSED_VAR(tracked_thread *thread)) { return pending_ticks_take(&unclaimed); }

late_check waits_check_late_ticks(tracked_thread *thread, taken_ticks ticks, int64_t now_ns) {
  observed_state *state = state_of(thread);
  const thread_meters *meters = thread_meters_of(thread);
  thread_meters before = *meters;
  waits_check_meters(thread);
  if (ticks.total_ns > 0) skip_held(thread, ticks.total_ns, ticked_until_ns);
  late_check check = {.off_cpu_ns = (meters->wall_ns - before.wall_ns) - (meters->cpu_ns - before.cpu_ns),
                      .ran_without_gvl = state->ran_without_gvl};
  state->ran_without_gvl = false;
  int64_t tick_cpu_ns = state->tick_cpu_ns;
  if (state->tick_ns == ticks.since_ns && tick_cpu_ns != CPU_UNKNOWN) {
    check.off_cpu_ns = (now_ns - ticks.since_ns) - (meters->checked_cpu_ns - tick_cpu_ns);
  }
  return check;
}

void waits_settle(tracked_thread *thread, int64_t now_ns) {
  // If this is a copy, the record must learn too that the thread lived until now: see `waits_finish`.
  thread_meters *meters = thread_meters_of(threads_at(thread_slot(thread)));
  meters_check(meters, now_ns, threads_cpu_ns(thread));
  *thread_meters_of(thread) = *meters;
  if (thread_object(thread) == rb_thread_current()) classify(thread);
  sample_open_wait(thread, now_ns);
}

// Ruby 3.1 does not say when a thread ended. The estimate is its last sign of life, plus the CPU that it burnt since.
void waits_finish(tracked_thread *thread) {
  thread_meters *meters = thread_meters_of(thread);
  int64_t alive_ns = max_ns(state_of(thread)->still_until_ns, meters->checked_ns + meters->cpu_lead_ns);
  int64_t cpu_ns = threads_other_cpu_ns(thread);
  meters_check(meters, min_ns(alive_ns + meters_unchecked_cpu_ns(meters, cpu_ns), clock_wall_ns()), cpu_ns);
  sample_open_wait(thread, min_ns(alive_ns, meters->checked_ns));
}

static bool has_stayed(const tracked_thread *thread, int64_t cpu_ns) {
  return cpu_ns != CPU_UNKNOWN && cpu_ns == state_of(thread)->seen_cpu_ns;
}

// If the thread has run since the last look, its wait so far goes to the earlier sessions and its stack is forgotten.
thread_meters waits_peek(tracked_thread *thread, int64_t now_ns) {
  bool stayed = has_stayed(thread, cpu_handle_read_ns(thread_clock(thread)));
  thread_meters meters = *thread_meters_of(thread);
  meters_check(&meters, now_ns, threads_cpu_ns(thread));
  if (stayed) return meters;
  *thread_meters_of(thread) = meters;
  sample_wait_until(thread, state_of(thread)->still_until_ns);
  forget_stack(thread);
  return meters;
}

static bool same_stacks(VALUE left, VALUE right) {
  if (!left || RARRAY_LEN(left) != RARRAY_LEN(right)) return false;
  for (long at = 0; at < RARRAY_LEN(left); at++) {
    if (RARRAY_AREF(left, at) != RARRAY_AREF(right, at)) return false;
  }
  return true;
}

// CPU that the thread is burning without the GVL. Its job cannot run meanwhile, and may be taken by another thread.
static void sample_released_cpu(tracked_thread *thread, int64_t until_ns, int64_t unticked_cpu_ns) {
  int64_t burnt_ns = pending_ticks_take(&pending_ticks_of(thread)->of_signal).total_ns + unticked_cpu_ns;
  state_of(thread)->ran_without_gvl = burnt_ns > 0;
  if (burnt_ns == 0) return;
  sample seen = at_remembered_stack(thread, until_ns, burnt_ns);
  seen.ns[TIME_RUNNING] = burnt_ns;
  seen.captures = captures_take(thread_captures(thread));
  sessions_record(&seen);
  state_of(thread)->sampled_until_ns = min_ns(until_ns, state_of(thread)->sampled_until_ns + burnt_ns);
}

// Without signals, CPU that is burnt without the GVL has to be inferred: the thread stays in one call and uses much of
// a core. A thread that runs Ruby between short waits at one line looks the same, so a partial use has to last a while.
static int64_t unticked_burn_ns(observed_state *state, bool stayed, int64_t burnt_ns, int64_t elapsed_ns) {
  bool burning = !cpu_timer_running() && stayed && 3 * burnt_ns > elapsed_ns;
  int64_t suspected_ns = burning ? state->suspected_burn_ns + burnt_ns : 0;
  bool sure = 4 * burnt_ns > 3 * elapsed_ns || suspected_ns >= UNSEEN_TICKS * sessions_interval_ns;
  state->suspected_burn_ns = sure ? 0 : suspected_ns;
  return sure ? suspected_ns : 0;
}

// Reading a backtrace can switch threads. False if the thread ran meanwhile, which makes that stack out of date.
static bool read_stack(tracked_thread *thread) {
  uint32_t stacks_left = state_of(thread)->stacks_left;
  if (!walk_remember(thread)) return false;
  if (state_of(thread)->stacks_left == stacks_left) return true;
  forget_stack(thread);
  return false;
}

// False if the thread moved on meanwhile, or the record is no longer that thread's.
static bool look_at(tracked_thread *thread, int64_t until_ns) {
  observed_state *state = state_of(thread);
  take_held_ticks(thread);
  int64_t cpu_ns = cpu_handle_read_ns(thread_clock(thread));
  if (has_stayed(thread, cpu_ns)) {
    state->still_until_ns = until_ns;
    state->quiet_looks += !is_parked(thread);
    return true;
  }

  int64_t since_seen_ns = until_ns - state->still_until_ns;
  int64_t burnt_ns = state->seen_cpu_ns == CPU_UNKNOWN ? 0 : cpu_ns - state->seen_cpu_ns;
  meters_check(thread_meters_of(thread), clock_wall_ns(),
               cpu_ns == CPU_UNKNOWN ? thread_published_cpu_ns(thread) : cpu_ns);
  sample_wait_until(thread, state->still_until_ns);
  VALUE earlier_stack = walk_memory_of(thread)->frames;
  if (!read_stack(thread)) return false;

  bool same = same_stacks(earlier_stack, walk_memory_of(thread)->frames);
  bool quiet = !earlier_stack || (cpu_ns == CPU_UNKNOWN && same);
  state->quiet_looks = quiet ? state->quiet_looks + !is_parked(thread) : 0;
  state->still_until_ns = until_ns;
  state->seen_cpu_ns = cpu_ns;
  sample_released_cpu(thread, until_ns, unticked_burn_ns(state, same, burnt_ns, since_seen_ns));
  return true;
}

void waits_prepare_cut(tracked_thread *thread) { look_at(thread, clock_wall_ns()); }

// Looks at the parked threads, or at the others, round-robin from `*slot`. The next call resumes where this one stops.
static void look_in_turn(uint32_t *slot, bool parked, int64_t deadline_ns) {
  int looks_left = parked ? PARKED_CHECKS : INT_MAX;
  int64_t until_ns = ticked_until_ns;
  for (uint32_t steps = threads_slot_count(); steps > 0 && looks_left > 0; steps--) {
    *slot = (*slot + 1) % threads_slot_count();
    tracked_thread *thread = threads_at(*slot);
    if (!thread || is_parked(thread) != parked) continue;
    if (thread_session_count(thread) == 0) {
      forget_stack(thread);
      continue;
    }
    if (look_at(thread, until_ns) && RARRAY_LEN(walk_memory_of(thread)->frames) == 0) waits_listener.on_ended(thread);
    looks_left--;
    if (clock_wall_ns() > deadline_ns) return;
  }
}

// No hook would wake a parked ticker, so in an idle process it only slows down. The length of a slot is settled before
// it begins, so the first waits after that are sampled coarsely but without bias. An overhead target allows that.
static bool is_idle(void) {
  if (threads_count() > PARKED_CHECKS) return false;
  for (const session *each = sessions_first(); each; each = each->next) {
    if (each->governor.target == 0) return false;
  }
  THREADS_EACH(thread) {
    if (!is_parked(thread)) return false;
  }
  return true;
}

bool waits_observe(void) {
  bool ticked = helper_thread_wait(&next_tick, clock_wall_ns() + (200 * MILLISECOND_NS), WAKEUP_NO_DEADLINE);
  if (!ticked || !sessions_active) return false;
  pending_ticks_take(&unclaimed); // no profiled thread held the GVL at those
  waits_listener.drain();
  int64_t started_ns = clock_wall_ns();
  int64_t started_cost_ns = cpu_clock_cost_ns();
  int64_t budget_ns = max_ns(LEAST_BUDGET_NS, min_ns(started_ns - looked_ns, SECOND_NS / 4) / BUDGET_DIVISOR);
  look_in_turn(&next_slot, false, started_ns + budget_ns);
  look_in_turn(&next_parked_slot, true, max_ns(started_ns + budget_ns, clock_wall_ns() + (budget_ns / 4)));
  found_idle = is_idle();
  looked_ns = started_ns;
  sessions_note_sampling(cpu_clock_cost_ns() - started_cost_ns, 1);
  return true;
}

// SWITCH hook, with the GVL. A thread is often preempted right after a wait, to let the observer in. The ticks so far
// were not spent on the stack that the observer is about to see.
static void on_preemption(VM_HOOK_PARAMETERS) {
  tracked_thread *thread = sessions_active ? threads_current() : NULL;
  if (!thread) return;
  waits_listener.drain();
  // A ledger charges a wait only as far as the meters have counted it.
  meters_check(thread_meters_of(thread), clock_wall_ns(), threads_own_cpu_ns(thread));
  take_held_ticks(thread);
  skip_held(thread, 0, ticked_until_ns);
}

// THREAD_BEGIN and THREAD_END hook. The next thread to run would take the pending ticks for a stall of its own.
// It must run before the hook in lifetimes.c, and does: it is added later, and Ruby calls the newest first.
static void on_thread_event(VM_HOOK_PARAMETERS) { pending_ticks_take(&unclaimed); }

static void reset_wakeup(void) { wakeup_init(&next_tick); }

static void init(void) {
  state_offset = threads_reserve_state(sizeof(observed_state));
  reset_wakeup();
}

// The hooks stay for good, because changing one throws away JIT code.
static void prepare(RB_UNUSED_VAR(const session *added)) {
  static bool installed;
  if (installed) return;
  rb_add_event_hook(on_preemption, RUBY_INTERNAL_EVENT_SWITCH, Qnil);
  rb_add_event_hook(on_thread_event, RUBY_EVENT_THREAD_BEGIN | RUBY_EVENT_THREAD_END, Qnil);
  installed = true;
}

static void stop(RB_UNUSED_VAR(const session *removed)) {
  if (sessions_first()) return;
  pending_ticks_take(&unclaimed);
  wakeup_send(&next_tick);
}

const source waits_source = {.init = init, .prepare = prepare, .stop = stop, .after_fork = reset_wakeup};

#endif
