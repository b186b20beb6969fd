// Samples waits on Ruby 3.1, which has no GVL hooks. At each tick, the ticker takes a snapshot of each thread that does
// not hold the GVL, unless that thread's CPU clock has not moved since its last snapshot. Such a thread has stayed in
// the same wait, for a time that is known exactly. That time is queued as a SAMPLE_SAME_WAIT, which refers to the
// thread's previous snapshot, so snapshots of waits are never merged.
#include "platform/vm.h"

#if !VM_HAS_GVL_HOOKS

#include "collect/activity.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/tick_weights.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "platform/vm_locks.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/ticker.h"

enum {
  QUIET_LOOKS = 16,    // a thread that this many checks have found in the same wait is quiet
  LOOKS_PER_TICK = 32, // a tick's limit for each of: quiet threads, threads that moved, and stacks that a window needs
  IDLE_STRETCH = 10,   // see `waits_on_wall_tick`
};
// Less time off the CPU than this is not worth asking the kernel about.
#define NOTABLE_LOSS_NS MILLISECOND_NS

struct waits_listener waits_listener;
static _Atomic bool all_have_targets; // every session has an overhead target

static wait_state *state_of(const tracked_thread *thread) { return (wait_state *)&thread->state.wait; }

tracked_thread *waits_gvl_holder(void) {
  return vm_stacks_are_read() ? threads_find_by_vm_thread(vm_gvl_holder()) : NULL;
}
bool waits_holds_gvl(const tracked_thread *thread) {
  return vm_stacks_are_read() && vm_gvl_holder() == thread_vm(thread);
}

// A link of the GVL's queue lies a few words into the struct of its thread. The distance is searched for only once.
static tracked_thread *thread_of_link(uintptr_t link) {
  enum { MOST_WORDS = 24 };
  static _Atomic int distance;
  for (int words = 1; !distance && words <= MOST_WORDS; words++) {
    if (threads_find_by_vm_thread((vm_thread)link - words)) distance = words;
  }
  return distance ? threads_find_by_vm_thread((vm_thread)link - distance) : NULL;
}

void waits_note_gvl_queue(void) {
  enum { LINK_LIMIT = 256 };
  uintptr_t links[LINK_LIMIT];
  THREADS_EACH(thread) state_of(thread)->wants_gvl = false;
  for (int left = vm_locks_gvl_queue(links, LINK_LIMIT); left > 0; left--) {
    tracked_thread *thread = thread_of_link(links[left - 1]);
    if (thread) state_of(thread)->wants_gvl = true;
  }
}

bool waits_wants_gvl(const tracked_thread *thread) { return state_of(thread)->wants_gvl; }

void waits_begin(tracked_thread *thread, gvl_state gvl) {
  GC_LOCK();
  wait_state *wait = state_of(thread);
  if (wait->looked_ns) return;
  thread_meters_of(thread)->waits_are_untimed = true;
  wait->looked_ns = thread_meters_of(thread)->checked_ns;
  wait->place_cpu_ns = CPU_UNKNOWN;
  wait->needs_copy = gvl != GVL_HELD;
  wait->sleeps = thread_is_bound(thread) ? cpu_clock_own_sleeps() : -1;
}

static bool has_stayed(const wait_state *wait, int64_t cpu_ns) {
  return cpu_ns != CPU_UNKNOWN && cpu_ns == wait->place_cpu_ns;
}

static snapshot same_wait(tracked_thread *thread, int64_t stayed_ns) {
  return (snapshot){.kind = SAMPLE_SAME_WAIT,
                    .thread = thread,
                    .at_ns = state_of(thread)->looked_ns,
                    .weights = {.stayed_ns = stayed_ns, .ticks = tick_weights_of_sleep(stayed_ns).ticks}};
}

// These three run on the ticker, with platform/gc_lock.h held.

static void leave_wait(tracked_thread *thread) {
  wait_state *wait = state_of(thread);
  if (wait->stayed_ns > 0) snapshots_add(same_wait(thread, wait->stayed_ns), false);
  wait->stayed_ns = 0;
  wait->due_ns = 0;
  wait->quiet_looks = 0;
  wait->place_cpu_ns = CPU_UNKNOWN;
}

static void stay(tracked_thread *thread, int64_t now_ns) {
  wait_state *wait = state_of(thread);
  wait->stayed_ns += max_ns(0, now_ns - wait->looked_ns);
  wait->looked_ns = now_ns;
  if (wait->quiet_looks < QUIET_LOOKS) wait->quiet_looks++;
  if (wait->quiet_looks == QUIET_LOOKS)
    wait->due_ns = now_ns + (sessions_interval_ns * (threads_count() / LOOKS_PER_TICK));
  if (wait->needs_copy && snapshots_add(same_wait(thread, 0), true) != SNAPSHOT_BUSY) wait->needs_copy = false;
}

// After a late or failed check, the snapshot also stands for the intervals that were missed.
static void move(tracked_thread *thread, activity found, int64_t now_ns, int64_t slot_ns) {
  wait_state *wait = state_of(thread);
  leave_wait(thread);
  wait->needs_copy = false;
  snapshot wanted = {.thread = thread};
  bool runs = found.kind == ACTIVITY_ON_CORE || found.kind == ACTIVITY_RUNNABLE;
  int64_t missed_ns = (now_ns - wait->looked_ns) / slot_ns * slot_ns;
  wanted.weights = runs ? tick_weights_of_cpu(thread, found.cpu_ns, false, GC_NONE)
                        : tick_weights_of_sleep(missed_ns > slot_ns ? missed_ns : slot_ns);
  wanted.may_merge = runs;
  if (snapshots_add(wanted, true) != SNAPSHOT_TAKEN) return;
  wait->looked_ns = now_ns;
  if (!runs) wait->place_cpu_ns = found.clock_ns;
}

// Returns whether it has copied the stack.
static bool look_at(tracked_thread *thread, int64_t slot_ns) {
  vm_thread subject = thread_vm(thread);
  activity found = activity_of(thread, slot_ns, false);
  if (!gc_lock_try()) return false;
  wait_state *wait = state_of(thread);
  // The thread may have taken the GVL or ended meanwhile, and the record may have been reused.
  bool waits = subject && thread_vm(thread) == subject && wait->looked_ns && !waits_holds_gvl(thread) &&
               vm_thread_has_stack(subject);
  bool stayed = waits && has_stayed(wait, found.clock_ns);
  bool copies = waits && (!stayed || wait->needs_copy);
  if (stayed) stay(thread, clock_wall_ns());
  if (waits && !stayed) move(thread, found, clock_wall_ns(), slot_ns);
  gc_lock_release();
  return copies;
}

void waits_on_held_tick(tracked_thread *holder, int64_t lost_ns) {
  state_of(holder)->lost_ns += lost_ns;
  if (!gc_lock_try()) return;
  if (thread_vm(holder) && state_of(holder)->looked_ns) {
    leave_wait(holder);
    state_of(holder)->looked_ns = clock_wall_ns();
    state_of(holder)->needs_copy = false;
  }
  gc_lock_release();
}

// No hook would wake a parked ticker, so in an idle process the ticker only slows down. The length of an interval is
// fixed before it begins, so the first waits after an idle period are sampled coarsely but without bias. This happens
// only if every session has an overhead target.
waits_tick_outcome waits_on_wall_tick(const tracked_thread *holder, int64_t slot_ns) {
  static uint32_t first_slot; // the first thread slot that the last tick did not reach
  int64_t now_ns = clock_wall_ns();
  uint32_t slot_count = vm_stacks_are_read() && now_ns >= sessions_rest_until_ns ? threads_slot_count() : 0;
  bool is_idle = !holder && all_have_targets && slot_count > 0 && threads_count() < LOOKS_PER_TICK;
  int moves_left = LOOKS_PER_TICK;
  int repeats_left = LOOKS_PER_TICK;
  for (uint32_t steps = 0, slot = first_slot; steps < slot_count; steps++, slot++) {
    tracked_thread *thread = threads_at(slot % slot_count);
    if (!thread || thread == holder || thread_session_count(thread) == 0) continue;
    const wait_state *wait = state_of(thread);
    int *left = wait->needs_copy ? &repeats_left : &moves_left;
    if (*left > 0 && (wait->needs_copy || wait->due_ns <= now_ns)) *left -= look_at(thread, slot_ns);
    is_idle &= wait->quiet_looks == QUIET_LOOKS;
    if (moves_left > 0) continue;
    first_slot = (slot + 1) % slot_count;
    break;
  }
  ticker_stretch(is_idle ? IDLE_STRETCH : 1);
  return (waits_tick_outcome){.is_busy = true, .needs_job = snapshots_need_job(NULL)};
}

void waits_on_job(RB_UNUSED_VAR(tracked_thread *thread), RB_UNUSED_VAR(bool just_bound)) {}

// Ruby 3.1 does not report when a thread ended. We estimate that as the last time it was seen alive, plus the CPU time
// that it used afterwards.
static void check_until_end(tracked_thread *thread) {
  thread_meters *meters = thread_meters_of(thread);
  int64_t alive_ns = max_ns(state_of(thread)->looked_ns, meters->checked_ns + meters->cpu_lead_ns);
  int64_t cpu_ns = max_ns(threads_other_cpu_ns(thread), thread->state.reading.cpu_ns);
  meters_check(meters, min_ns(alive_ns + meters_unchecked_cpu_ns(meters, cpu_ns), clock_wall_ns()), cpu_ns);
}

// The meters count all time off the CPU as blocked. But a thread with no voluntary context switch since the last check
// was waiting for a core. So was a thread that lost time between ticks which found it running, as far as its run delay
// confirms that.
static void check(tracked_thread *thread, int64_t now_ns) {
  wait_state *wait = state_of(thread);
  thread_meters *meters = thread_meters_of(thread);
  if (vm_layout.has_stacks && !vm_thread_has_stack(thread_vm(thread))) {
    check_until_end(thread);
    return;
  }
  meters_check(meters, now_ns, threads_cpu_ns(thread));
  int64_t off_cpu_ns = max_ns(0, meters->wall_ns - meters->cpu_ns - wait->off_cpu_ns);
  int64_t lost_ns = min_ns(off_cpu_ns, atomic_exchange(&wait->lost_ns, 0));
  int64_t sleeps = wait->sleeps;
  wait->sleeps = thread == threads_of_this_native_thread() ? cpu_clock_own_sleeps() : -1;
  wait->off_cpu_ns += off_cpu_ns;
  if (sleeps >= 0 && sleeps == wait->sleeps) {
    meters->preempted_ns += off_cpu_ns;
    run_delay_note(thread_run_delay(thread), now_ns, off_cpu_ns);
  } else if (lost_ns >= NOTABLE_LOSS_NS) {
    meters->preempted_ns +=
        min_ns(lost_ns, run_delay_take_ns(thread_run_delay(thread), meters, thread_native_clock(thread)));
  }
}

static int64_t blocked_ns(const tracked_thread *thread) {
  return meters_read(thread_meters_of(thread)).ns[TIME_BLOCKED];
}

int64_t waits_check_meters(tracked_thread *thread) {
  const wait_state *wait = state_of(thread);
  int64_t now_ns = clock_wall_ns();
  threads_advance_clock(thread);
  check(thread, now_ns);
  bool still_waits = has_stayed(wait, thread_meters_of(thread)->checked_cpu_ns);
  return wait->stayed_ns + (still_waits ? now_ns - wait->looked_ns : 0);
}

int64_t waits_check_at_late_ticks(tracked_thread *thread) {
  int64_t earlier_ns = state_of(thread)->off_cpu_ns;
  threads_advance_clock(thread);
  check(thread, clock_wall_ns());
  return state_of(thread)->off_cpu_ns - earlier_ns;
}

static sample wait_of(tracked_thread *thread, int64_t waited_ns, int64_t end_ns) {
  return (sample){.thread = thread,
                  .context = Qnil,
                  .end_ns = end_ns,
                  .ticks = (waited_ns + (sessions_interval_ns / 2)) / sessions_interval_ns,
                  .ns[TIME_BLOCKED] = waited_ns,
                  .exact = true};
}

// Without snapshots, ticks reach only the thread that ran last. So they give stacks to waits only if there is a single
// thread. Other blocked time gets no stack rather than a wrong one.
int64_t waits_place_late_sleep(tracked_thread *thread, int64_t asleep_ns) {
  if (vm_stacks_are_read()) return asleep_ns;
  int64_t unrecorded_ns = max_ns(0, blocked_ns(thread) - state_of(thread)->recorded_blocked_ns);
  int64_t placed_ns = threads_count() == 1 ? min_ns(asleep_ns, unrecorded_ns) : 0;
  state_of(thread)->recorded_blocked_ns += unrecorded_ns;
  sample seen = wait_of(thread, unrecorded_ns - placed_ns, thread_meters_of(thread)->checked_ns);
  sessions_record(&seen);
  if (placed_ns == 0) return 0;
  seen = wait_of(thread, placed_ns, seen.end_ns);
  seen.stack = walk_current_thread(thread);
  seen.context = labels_of(thread_object(thread));
  sessions_record(&seen);
  return 0;
}

// The new session needs the stack of the current wait, and must not get that of a wait which has ended.
thread_meters waits_peek(tracked_thread *thread, int64_t now_ns) {
  thread_meters meters = *thread_meters_of(thread);
  meters_check(&meters, now_ns, threads_cpu_ns(thread));
  state_of(thread)->needs_copy = state_of(thread)->place_cpu_ns != CPU_UNKNOWN;
  return meters;
}

static void record_stay(tracked_thread *thread) {
  sample seen = wait_of(thread, state_of(thread)->stayed_ns, state_of(thread)->looked_ns);
  seen.kind = SAMPLE_SAME_WAIT;
  sessions_record(&seen);
  state_of(thread)->stayed_ns = 0;
}

void waits_settle(tracked_thread *thread, int64_t now_ns) {
  tracked_thread *record = threads_at(thread_slot(thread)); // `thread` may be a copy
  wait_state *wait = state_of(thread);
  check(record, now_ns); // see `waits_finish`
  *thread_meters_of(thread) = *thread_meters_of(record);
  record_stay(thread);
  waits_place_late_sleep(thread, 0);

  bool stayed = has_stayed(wait, cpu_handle_probe_ns(thread_native_clock(thread)));
  if (vm_stacks_are_read() && thread_object(thread) != rb_thread_current()) {
    sample seen = wait_of(thread, max_ns(1, now_ns - wait->looked_ns), now_ns);
    seen.exact = stayed;
    seen.stack = walk_other_thread(thread);
    seen.context = labels_of(thread_object(thread));
    sessions_record(&seen);
  }
  wait->looked_ns = now_ns;
  state_of(record)->needs_copy = stayed;
}

void waits_finish(tracked_thread *thread) {
  check_until_end(thread);
  record_stay(thread);
}

static void follow_sessions(RB_UNUSED_VAR(const session *changed)) {
  bool all = true;
  for (const session *each = sessions_first(); each; each = each->next) all &= each->governor.target > 0;
  all_have_targets = all;
}

static void change_mode(void) {
  THREADS_EACH(thread) state_of(thread)->recorded_blocked_ns = blocked_ns(thread);
}

const source waits_source = {.start = follow_sessions, .stop = follow_sessions, .change_mode = change_mode};

#endif
