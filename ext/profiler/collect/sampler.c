#include "collect/sampler.h"

#include "collect/exact_ticks.h"
#include "collect/fibers.h"
#include "collect/label_events.h"
#include "collect/late_ticks.h"
#include "collect/lifetimes.h"
#include "collect/pacing.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/ticks.h"
#include "collect/waits.h"
#include "platform/job.h"
#include "platform/vm_fibers.h"
#include "threads/helper_thread.h"
#include "threads/walk.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"
#include "trigger/ticker.h"

static bool forked;
static uint64_t runs;
static bool discovered; // whether the threads that began before this run are tracked

uint64_t sampler_run(void) { return sessions_active ? runs : 0; }

size_t sampler_bytes(void) {
  size_t bytes = threads_bytes() + snapshots_bytes() + walk_bytes() + captures_bytes();
  for (const session *each = sessions_first(); each; each = each->next) bytes += session_bytes(each);
  return bytes;
}

// The postponed job. It may run on a thread of another Ractor, which has no record and must touch nothing.
static void run_job(void) {
  if (!sessions_active) return;
  bool just_bound = threads_of_this_native_thread() == NULL;
  tracked_thread *thread = threads_current();
  if (!thread) return;
  waits_on_job(thread, just_bound);
  fibers_follow(thread);
  late_ticks_sample(thread, just_bound);
  SOURCES_CALL(poll, true);
  helper_threads_wake();
  if (pacing_review()) pacing_retune();
}

// RESUMED hook. The job seldom runs in a program that mostly waits, or under a JIT. So this does the part of the job
// that is safe in a hook, and requests the job only for the rest.
static void poll_in_hook(void) {
  SOURCES_CALL(poll, false);
  if (pacing_review() || helper_threads_parked()) job_request();
}

// RESUMED hook.
static void on_resume(void) {
  if (exact_ticks_drain_if_ready()) poll_in_hook();
}

static void remove_session(session *removed) {
  sessions_remove(removed);
  session_close(removed);
  if (!sessions_first()) {
    pacing_stop();
    threads_clear();
  }
  SOURCES_CALL(stop, removed);
  if (sessions_active) pacing_retune();
}

void sampler_forget_parent(void) {
  if (!forked) return;
  forked = false;
  while (sessions_first()) remove_session(sessions_first());
  sessions_reset_stats(NULL);
}

void sampler_drop(session *dropped) {
  if (dropped->window) remove_session(dropped);
}

// Threads that another session tracks may be in the middle of a wait, which counts for this one only from now on.
static void cover_tracked_threads(session *added, int64_t now_ns) {
  THREADS_EACH(thread) {
    thread_meters meters = waits_peek(thread, now_ns);
    thread_meters_of(thread)->sampled_cpu_ns = meters_held_cpu_ns(&meters);
    session_add_thread(added, thread, &meters);
  }
}

bool sampler_start(session *added) {
  lifetimes_install();
  SOURCES_CALL(prepare, added);
  if (added->window) return true;
  SOURCES_CALL(settle);
  int64_t now_ns = clock_wall_ns();
  if (!session_open(added, now_ns)) return false;
  if (!sessions_first()) {
    runs++;
    discovered = false;
    pacing_start();
  }
  added->governor.interval_ns = added->governor.requested_ns;
  sessions_add(added);
  SOURCES_CALL(start, added);
  if (added->limits_fibers && vm_fibers_are_read()) fiber_scope_open(&added->scope, rb_thread_current());
  cover_tracked_threads(added, now_ns);
  pacing_retune();

  uint64_t run = runs;
  if (!discovered) lifetimes_discover();
  discovered |= run == runs;
  SOURCES_CALL(discover, added);
  return true;
}

// Everything that calls Ruby comes first, so that nothing can switch threads while the window is cut.
static void prepare_cut(const session *cut) {
  exact_ticks_drain();
  THREADS_EACH(thread) {
    if (!cut->window) return;
    if (thread_object(thread) == rb_thread_current()) continue;
    lifetimes_reap(thread);
    if (thread_object(thread) && session_ledger(cut, thread)) waits_prepare_cut(thread);
  }
}

// Brings a thread up to now, and gives the record that has the result. If other sessions cover the thread, that is a
// copy, so that they are not each handed a sample of every thread whenever one of them is cut.
static tracked_thread *settle_for(session *cut, tracked_thread *thread, tracked_thread *copy, int64_t now_ns) {
  // It may have ended since it was last asked, and then has no stack to walk.
  if (thread_has_exited(thread)) {
    waits_finish(thread);
    return thread;
  }
  if (thread_session_count(thread) > 1 && thread_object(thread) != rb_thread_current() &&
      !*thread_wait_captures(thread)) {
    threads_copy(copy, thread, cut);
    thread = copy;
  }
  lifetimes_settle(thread, now_ns);
  return thread;
}

recording *sampler_cut(session *cut, bool stop) {
  heap_measure(&cut->heap);
  SOURCES_CALL(prepare_cut);
  do {
    prepare_cut(cut);
  } while (heap_await_export(cut->heap));
  if (!cut->window) return NULL;
  SOURCES_CALL(settle);
  int64_t now_ns = clock_wall_ns();
  recording *next = stop ? NULL : recording_new(cut->settings, now_ns);
  if (!stop && !next) return NULL;
  SOURCES_CALL(cut, cut, now_ns);
  THREADS_EACH(thread) {
    tracked_thread copy;
    if (session_ledger(cut, thread)) session_cut_thread(cut, settle_for(cut, thread, &copy, now_ns), next, now_ns);
  }
  recording *finished = sessions_cut(cut, next, now_ns);
  walk_forget_sites();
  if (stop) remove_session(cut);
  return finished;
}

bool sampler_observe(uint64_t run) {
  int64_t until_ns = clock_wall_ns() + SECOND_NS;
  while (sampler_run() == run && clock_wall_ns() < until_ns) {
    if (waits_observe() && sessions_active && pacing_review()) pacing_retune();
  }
  return sampler_run() == run;
}

// Runs inside fork, where next to nothing is allowed. The child has neither the timer nor the ticker.
static void after_fork_in_child(void) {
  forked = true;
  sessions_active = false;
  job_forget_parent();
  ticker_forget_parent();
  SOURCES_CALL(after_fork);
}

static void mark(RB_UNUSED_VAR(void *data)) {
  for (const session *each = sessions_first(); each; each = each->next) rb_gc_mark(each->object);
  threads_mark();
  walk_mark();
  SOURCES_CALL(mark);
}

// Ruby frees this object as it shuts down, before it takes the VM apart: the last moment to silence the triggers.
static void shut_down(RB_UNUSED_VAR(void *data)) {
  sessions_active = false;
  pacing_stop();
}

// The ticker may be reading the VM stack of a thread that has just ended, and that stack is about to be unmapped.
static void await_ticker(RB_UNUSED_VAR(void *record)) {
  snapshots_lock();
  snapshots_unlock();
}

void sampler_init(void) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Sampler",
      .function = {.dmark = mark, .dfree = shut_down},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  threads_init(await_ticker);
  walk_init();
  conflicts_init();
  label_events_init();
  SOURCES_CALL(init);
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &runs));
  waits_listener = (struct waits_listener){
      .on_resume = on_resume, .on_sampled = poll_in_hook, .drain = exact_ticks_drain, .on_ended = lifetimes_reap};
  job_init(run_job);
  cpu_timer_init(ticks_on_signal);
  pthread_atfork(NULL, NULL, after_fork_in_child);
}
