#include "collect/ticks.h"

#include "collect/activity.h"
#include "collect/delays.h"
#include "collect/late_ticks.h"
#include "collect/native_ticks.h"
#include "collect/snapshots.h"
#include "collect/tick_weights.h"
#include "collect/waits.h"
#include "flight/watchdog.h"
#include "platform/gc_lock.h"
#include "platform/job.h"
#include "platform/peek.h"
#include "platform/vm_ractors.h"
#include "session/sessions.h"
#include "threads/helper_thread.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"

// Returns false if the tick has to be a late one.
static bool take_snapshot(snapshot wanted, const void *signal, bool holds_gvl) {
  // Ruby handles a stack overflow with a longjmp out of the signal handler, which would leave platform/gc_lock.h held.
  bool may_overflow = signal && !cpu_timer_is_per_thread() && !peek_stack_has_room();
  bool skips = may_overflow || clock_wall_ns() < sessions_rest_until_ns;
  wanted.may_merge = VM_HAS_GVL_HOOKS || wanted.weights.asleep_ns == 0; // see collect/waits_by_ticker.c
  snapshot_outcome outcome = skips ? SNAPSHOT_BUSY : snapshots_take(wanted, signal, holds_gvl);
  if (outcome == SNAPSHOT_BUSY) sessions_skipped_ticks++;
  if (outcome == SNAPSHOT_IMPOSSIBLE) sessions_inexact_ticks++;
  return outcome != SNAPSHOT_IMPOSSIBLE;
}

// Returns whether the thread needs the job.
static bool sample_signalled(tracked_thread *thread, const void *context) {
  bool holds_gvl = waits_holds_gvl(thread);
  if (VM_HAS_GVL_HOOKS && !holds_gvl) {
    native_ticks_capture(thread, thread_wait_captures(thread), context); // this CPU time is sampled with the wait
    return false;
  }
  gc_phase phase = holds_gvl || !vm_stacks_are_read() ? objects_gc_phase() : GC_NONE;
  snapshot wanted = {.thread = thread, .phase = phase};
  wanted.weights = tick_weights_of_cpu(thread, sessions_interval_ns, true, phase);
  if (vm_stacks_are_read() && take_snapshot(wanted, context, holds_gvl)) return snapshots_need_job(thread);

  if (phase == GC_NONE) native_ticks_capture(thread, thread_captures(thread), context);
  late_ticks_add(&thread->state.late_signals, sessions_interval_ns, phase);
  return true;
}

void ticks_on_signal(void *context) {
  if (!sessions_active) return;
  sessions_signal_count++;
  bool on_ruby_thread = ruby_native_thread_p();
  tracked_thread *thread = on_ruby_thread ? threads_of_this_native_thread() : NULL;
  if (thread && thread_ractor(thread)) return; // the ticker alone samples it
  threads_note_cpu_tick(thread);
  bool has_conflict = conflicts_note_signal(context); // the job then stops the timer
  if (!thread) native_ticks_capture_other(on_ruby_thread, context);
  bool needs_job = thread ? sample_signalled(thread, context) || has_conflict
                          : on_ruby_thread && threads_unbound_on_this_native_thread();
  if (needs_job) job_request();
}

// `thread` holds a GVL. Returns false if the tick has to be a late one.
static bool take_snapshot_of_holder(tracked_thread *thread, int64_t slot_ns) {
  activity found = activity_of(thread, slot_ns, true);
  if (found.kind == ACTIVITY_UNKNOWN) return false;
  waits_on_held_tick(thread, found.lost_ns);
  if (found.kind != ACTIVITY_ASLEEP && found.cpu_ns == 0) return true;

  snapshot wanted = {.thread = thread, .phase = objects_gc_phase()};
  wanted.weights = found.kind == ACTIVITY_ASLEEP ? tick_weights_of_sleep(slot_ns)
                                                 : tick_weights_of_cpu(thread, found.cpu_ns, false, wanted.phase);
  if (found.kind == ACTIVITY_RUNNABLE) wanted.weights.stopped_ns = wanted.weights.running_ns;
  return take_snapshot(wanted, NULL, true);
}

static void sample_holder(tracked_thread *thread, int64_t slot_ns) {
  if (vm_stacks_are_read() && take_snapshot_of_holder(thread, slot_ns)) return;
  late_ticks_add(&thread->state.late_wall_ticks, slot_ns, objects_gc_phase());
}

static bool holder_needs_job(const tracked_thread *thread) {
  return thread->state.late_wall_ticks.total_ns > 0 || (vm_stacks_are_read() && snapshots_need_job(thread));
}

static bool is_in_other_ractor(const tracked_thread *thread) {
  return thread_ractor(thread) && !thread_has_exited(thread);
}

// A wait can end without a RESUMED hook, and the job must then end it. But all Ractors share one request for the job,
// and another Ractor may have taken it. So the job is requested again for a thread that seems to wait but has passed a
// safepoint.
// Needs platform/gc_lock.h. Returns whether it requested any job.
static bool request_jobs_in_ractors(void) {
  bool any_asked = false;
  THREADS_EACH(thread) {
    vm_thread subject = thread_vm(thread);
    if (!subject || !is_in_other_ractor(thread)) continue;
    if (waits_holds_gvl(thread) ? !holder_needs_job(thread) : vm_ractors_job_awaits(subject)) continue;
    vm_ractors_request_job(subject);
    any_asked = true;
  }
  return any_asked;
}

static bool sample_ractors(int64_t slot_ns) {
  bool any_runs = false;
  THREADS_EACH(thread) {
    if (!is_in_other_ractor(thread) || !waits_holds_gvl(thread)) continue;
    sample_holder(thread, slot_ns);
    any_runs = true;
  }
  return any_runs;
}

static bool sample_time(int64_t from_ns, int64_t until_ns) {
  cpu_timer_check_ownership();
  int64_t slot_ns = until_ns - from_ns;
  tracked_thread *holder = waits_gvl_holder();
  if (holder) sample_holder(holder, slot_ns);
  if (holder) helper_threads_note_progress(clock_wall_ns());
  if (holder) watchdog_note_activity();
  bool is_unclaimed = !VM_HAS_GVL_HOOKS && !vm_stacks_are_read();
  if (is_unclaimed) late_ticks_add_unclaimed(slot_ns);
  bool has_ractors = sampler_lock_is_on && vm_stacks_are_read();
  bool is_busy = (has_ractors && sample_ractors(slot_ns)) || holder;
  waits_tick_outcome waits = waits_on_wall_tick(holder, slot_ns);

  // Jobs are requested last, because a running job holds platform/gc_lock.h, which would make later snapshots fail.
  bool needs_job = is_unclaimed || waits.needs_job || (holder && holder_needs_job(holder));
  if (!needs_job && !has_ractors) return is_busy || waits.is_busy;
  if (!gc_lock_try()) return true;
  if (needs_job) job_request();
  is_busy |= has_ractors && request_jobs_in_ractors();
  gc_lock_release();
  return is_busy || waits.is_busy;
}

bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns) {
  return delays_on_wall_tick(from_ns, until_ns, sample_time(from_ns, until_ns));
}
