#include "collect/ticks.h"

#include "collect/exact_ticks.h"
#include "collect/native_ticks.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/job.h"
#include "threads/helper_thread.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"

void ticks_on_signal(void *context) {
  if (!sessions_active) return;
  sessions_signal_count++;
  bool on_ruby_thread = ruby_native_thread_p();
  tracked_thread *thread = on_ruby_thread ? threads_of_this_native_thread() : NULL;
  if (thread && thread_ractor(thread)) return; // the ticker alone samples it
  threads_note_cpu_tick(thread);
  if (conflicts_note_signal(context) && thread) job_request(); // the job stops the timer
  if (!thread) {
    native_ticks_capture_other(on_ruby_thread, context);
    if (on_ruby_thread && threads_unbound_on_this_native_thread()) job_request();
    return;
  }
  gvl_state gvl = waits_gvl_state(thread);
  if (gvl == GVL_RELEASED) {
    native_ticks_capture(thread, thread_wait_captures(thread), context); // that CPU is sampled with the wait
  } else if (gvl != GVL_HELD || !snapshots_are_on() || !exact_ticks_on_signal(thread, context)) {
    if (!rb_during_gc()) native_ticks_capture(thread, thread_captures(thread), context);
    pending_ticks_add(&pending_ticks_of(thread)->of_signal, sessions_interval_ns, 0);
  }
}

bool ticks_on_wall_tick(int64_t from_ns, int64_t until_ns) {
  cpu_timer_check_ownership();
  // Jobs are requested last: one that has begun makes the ticks after it fail.
  bool has_ractors = sampler_lock_is_on && snapshots_are_on();
  bool ractors_run = has_ractors && exact_ticks_sample_ractors(until_ns - from_ns);
  wall_tick tick = {.from_ns = from_ns, .until_ns = until_ns, .now_ns = clock_wall_ns(), .holder = waits_gvl_holder()};
  tick.is_exact = snapshots_are_on() && (!tick.holder || exact_ticks_on_wall_tick(tick.holder, until_ns - from_ns));
  if (tick.holder) helper_threads_note_progress(tick.now_ns);
  if (has_ractors) ractors_run |= exact_ticks_request_ractor_jobs();
  return waits_on_wall_tick(&tick) || ractors_run;
}

static void init(void) {
  pending_ticks_offset = threads_reserve_state(sizeof(thread_ticks));
  cpu_clock_choose(false);
}

static void choose_clock(RB_UNUSED_VAR(const session *changed)) {
  bool force_getrusage = false;
  for (const session *each = sessions_first(); each; each = each->next) force_getrusage |= each->force_getrusage;
  if (sessions_active) cpu_clock_choose(force_getrusage);
}

const source cpu_source = {.init = init, .start = choose_clock, .stop = choose_clock};
