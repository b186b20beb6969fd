#include "collect/late_ticks.h"

#include "collect/gc_time.h"
#include "collect/source.h"
#include "collect/tick_weights.h"
#include "collect/waits.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/cpu_timer.h"

// A running thread reaches a safepoint well within this time, unless it is in a C call.
#define PROMPT_NS (100 * MICROSECOND_NS)

typedef struct {
  int64_t total_ns;
  int64_t marking_ns;
  int64_t sweeping_ns;
  int64_t since_ns;
} taken_ticks;

static pending_ticks unclaimed;
static _Atomic int64_t unclaimed_cpu_ns; // the process's CPU clock at the first of them
static _Atomic int64_t last_job_ns;

void late_ticks_add(pending_ticks *pending, int64_t weight_ns, gc_phase phase) {
  if (pending->total_ns == 0) pending->since_ns = clock_wall_ns();
  pending->total_ns += weight_ns;
  if (phase != GC_NONE) *(phase == GC_SWEEPING ? &pending->sweeping_ns : &pending->marking_ns) += weight_ns;
}

void late_ticks_add_unclaimed(int64_t weight_ns) {
  if (unclaimed.total_ns == 0) unclaimed_cpu_ns = cpu_clock_process_ns();
  late_ticks_add(&unclaimed, weight_ns, objects_gc_phase());
}

static taken_ticks take(pending_ticks *pending) {
  if (pending->total_ns == 0) return (taken_ticks){0};
  taken_ticks taken = {.since_ns = pending->since_ns};
  taken.marking_ns = atomic_exchange(&pending->marking_ns, 0);
  taken.sweeping_ns = atomic_exchange(&pending->sweeping_ns, 0);
  taken.total_ns = atomic_exchange(&pending->total_ns, 0);
  return taken;
}

// Returns how much of the ticks' weight was time that the thread spent asleep in a C call, or preempted.
static int64_t asleep_share_ns(taken_ticks ticked, int64_t now_ns, int64_t off_cpu_ns) {
  int64_t delay_ns = now_ns - ticked.since_ns;
  if (ticked.total_ns == 0 || delay_ns < PROMPT_NS) return 0;
  if (delay_ns < sessions_interval_ns) return 2 * off_cpu_ns >= delay_ns ? ticked.total_ns : 0;
  if (2 * off_cpu_ns < sessions_interval_ns) return 0;
  return share_ns(ticked.total_ns, min_ns(off_cpu_ns, delay_ns), delay_ns);
}

// Splits `cpu_ns` by how many of the ticks landed in the garbage collector. Returns the part that was sweeping.
static int64_t add_cpu(tick_weights *sum, const tracked_thread *thread, taken_ticks ticks, int64_t cpu_ns,
                       bool by_signal) {
  int64_t sweeping_ns = min_ns(cpu_ns, ticks.sweeping_ns);
  int64_t gc_ns = min_ns(cpu_ns, ticks.marking_ns + sweeping_ns);
  tick_weights running = tick_weights_of_cpu(thread, cpu_ns - gc_ns, by_signal, GC_NONE);
  tick_weights collecting = tick_weights_of_cpu(thread, gc_ns, by_signal, GC_MARKING);
  tick_weights_add(sum, &running, 1);
  tick_weights_add(sum, &collecting, 1);
  return share_ns(collecting.gc_ns, sweeping_ns, gc_ns);
}

static void walk_and_record(sample *seen, bool is_in_place) {
  seen->captures = captures_take(thread_captures(seen->thread));
  if (sessions_rest_until_ns > seen->end_ns) {
    captures_release(seen->captures);
    sessions_skipped_ticks += seen->ticks;
    return;
  }
  int64_t started_ns = cpu_clock_cost_ns();
  if (is_in_place) seen->stack = walk_current_thread(seen->thread);
  seen->context = is_in_place ? labels_of(thread_object(seen->thread)) : Qnil;
  sessions_record(seen);
  sessions_note_ticks(cpu_clock_cost_ns() - started_ns, 1);
}

void late_ticks_sample(tracked_thread *thread, bool just_bound) {
  int64_t now_ns = clock_wall_ns();
  taken_ticks signalled = take(&thread->state.late_signals);
  taken_ticks ticked = take(&thread->state.late_wall_ticks);
  bool is_unclaimed = ticked.total_ns == 0 && (ticked = take(&unclaimed)).total_ns > 0;
  // Without GVL hooks, if another thread ran this thread's job, this one has moved on by the time it runs a job itself.
  bool is_in_place = signalled.total_ns == 0 || VM_HAS_GVL_HOOKS || signalled.since_ns >= last_job_ns - PROMPT_NS;
  last_job_ns = now_ns;
  // The signal that requested this job came before the thread was bound, so the signal handler could not count it.
  if (just_bound && cpu_timer_running() && !cpu_timer_is_per_thread() && !vm_stacks_are_read() &&
      ticked.total_ns == 0) {
    signalled.total_ns += sessions_interval_ns;
  }
  if (signalled.total_ns == 0 && ticked.total_ns == 0) return;

  SAMPLER_LOCK();
  const thread_meters *meters = thread_meters_of(thread);
  int64_t preempted_ns = meters->preempted_ns;
  int64_t off_cpu_ns = waits_check_at_late_ticks(thread);
  if (is_unclaimed) off_cpu_ns = (now_ns - ticked.since_ns) - (cpu_clock_process_ns() - unclaimed_cpu_ns);
  int64_t asleep_ns = asleep_share_ns(ticked, now_ns, off_cpu_ns);
  // A late tick also stands for the intervals that the ticker missed, but the thread may have run for few of them.
  int64_t ticked_cpu_ns = min_ns(ticked.total_ns - asleep_ns, meters_unsampled_cpu_ns(meters) + sessions_interval_ns);
  if (2 * (meters->preempted_ns - preempted_ns) > asleep_ns) asleep_ns = 0;

  tick_weights weights = tick_weights_of_sleep(waits_place_late_sleep(thread, asleep_ns));
  sample seen = {.thread = thread, .end_ns = clock_wall_ns(), .is_late = true};
  seen.sweeping_ns = add_cpu(&weights, thread, signalled, signalled.total_ns, true);
  seen.sweeping_ns += add_cpu(&weights, thread, ticked, ticked_cpu_ns, false);
  if (weights.running_ns + weights.gc_ns + weights.asleep_ns == 0) return;
  tick_weights_split(&weights, seen.ns);
  seen.ticks = (int64_t)(weights.ticks + 0.5);
  gc_time_note_ticks(thread, weights.gc_ns);
  gc_time_claim(thread);
  if (thread_session_count(thread) > 0) walk_and_record(&seen, is_in_place);
}

// Otherwise the next thread to run would count the unclaimed ticks as its own sleep.
static void drop_unclaimed(RB_UNUSED_VAR(tracked_thread *thread)) { take(&unclaimed); }

const source late_ticks_source = {.begin_thread = drop_unclaimed, .end_thread = drop_unclaimed};
