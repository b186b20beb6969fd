#include "collect/sampler.h"

#include "collect/drain.h"
#include "collect/fibers.h"
#include "collect/label_events.h"
#include "collect/late_ticks.h"
#include "collect/lifetimes.h"
#include "collect/noted_labels.h"
#include "collect/pacing.h"
#include "collect/ractors.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/ticks.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "platform/job.h"
#include "platform/vm_fibers.h"
#include "platform/vm_frames.h"
#include "platform/vm_survey.h"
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
  SAMPLER_LOCK();
  size_t bytes = threads_bytes() + snapshot_queue_bytes() + walk_bytes() + captures_bytes();
  for (const session *each = sessions_first(); each; each = each->next) bytes += session_bytes(each);
  return bytes;
}

// Does the part of the job that runs in every Ractor. Returns the thread if it is in the main Ractor, where the job has
// more to do.
static tracked_thread *begin_job(void) {
  bool just_bound = threads_of_this_native_thread() == NULL;
  SAMPLER_LOCK();
  tracked_thread *thread = sessions_active ? threads_current() : NULL;
  if (!thread || !SAMPLER_LOCK_GUARDS(thread)) return NULL;
  waits_on_job(thread, just_bound);
  if (vm_stacks_are_read()) noted_labels_refresh(thread);
  drain_in_job();
  late_ticks_sample(thread, just_bound);
  return thread_ractor(thread) ? NULL : thread;
}

// The postponed job.
static void run_job(void) {
  tracked_thread *thread = sessions_active ? begin_job() : NULL;
  if (!thread) return;
  fibers_on_job(thread);
  SOURCES_CALL(poll, true);
  helper_threads_wake();
  if (pacing_review()) pacing_retune();
}

// Runs in the RESUMED hook. The job seldom runs in a program that mostly waits, or under a JIT. So this does the part
// of the job that is safe in a hook, and requests the job only for the rest.
static void on_resume(void) {
  if (snapshots_are_due()) drain_in_hook();
  if (threads_current_ractor()) return;
  SOURCES_CALL(poll, false);
  if (pacing_review() || helper_threads_parked()) job_request();
}

// `exact: false` is a guarantee, so it overrides every other session's setting.
static void choose_mode(bool is_new_run) {
  SAMPLER_LOCK();
  bool reads_stacks = vm_layout.has_stacks;
  for (const session *each = sessions_first(); each; each = each->next) reads_stacks &= each->exact;
  reads_stacks = reads_stacks && snapshot_queue_reserve();
  pacing_choose_clock();
  if (atomic_exchange(&vm_layout.is_read, reads_stacks) == reads_stacks && !is_new_run) return;
  SOURCES_CALL(change_mode);
}

static void close_session(session *closed) {
  SAMPLER_LOCK();
  GC_LOCK();
  drain_all();
  sessions_remove(closed);
  session_close(closed);
  vm_frames_forget();
  if (sessions_first()) return;
  pacing_stop();
  threads_clear();
}

// Call it outside the sampler's lock, because sources remove their hooks.
static void stop_sources(const session *closed) {
  if (sessions_active) choose_mode(false);
  SOURCES_CALL(stop, closed);
  if (sessions_active) pacing_retune();
}

static void remove_session(session *removed) {
  close_session(removed);
  stop_sources(removed);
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

// A thread that another session tracks may be in the middle of a wait. The new session counts that wait only from now.
static void cover_tracked_threads(session *added, int64_t now_ns) {
  THREADS_EACH(thread) {
    thread_meters meters = waits_peek(thread, now_ns);
    thread_meters_of(thread)->sampled_cpu_ns = meters_held_cpu_ns(&meters);
    session_add_thread(added, thread, &meters);
  }
}

static bool open_session(session *added) {
  SAMPLER_LOCK();
  GC_LOCK();
  drain_all();
  int64_t now_ns = clock_wall_ns();
  if (!session_open(added, now_ns)) return false;
  if (!sessions_first()) {
    runs++;
    discovered = false;
    pacing_start();
  }
  added->governor.interval_ns = added->governor.requested_ns;
  sessions_add(added);
  cover_tracked_threads(added, now_ns);
  return true;
}

static void open_scope(session *added) {
  SAMPLER_LOCK();
  if (added->limits_fibers && vm_fibers_are_read()) fiber_scope_open(&added->scope, rb_thread_current());
}

void sampler_catch_up(void) { drain_gently(NULL); }

// Starting and cutting hold a lock that the GC needs, and a stack overflow would leave it held.
static void check_stack(void) {
  if (ruby_stack_check()) rb_raise(rb_eSysStackError, "stack level too deep");
}

bool sampler_start(session *added) {
  check_stack();
  lifetimes_install();
  if (added->exact) vm_survey();
  drain_gently(NULL);
  SOURCES_CALL(prepare, added);
  if (added->window) return true;
  SOURCES_CALL(settle);
  if (!open_session(added)) return false;
  choose_mode(!added->next);
  SOURCES_CALL(start, added);
  open_scope(added);
  pacing_retune();

  uint64_t run = runs;
  if (!discovered) lifetimes_discover();
  discovered |= run == runs;
  SOURCES_CALL(discover, added);
  return true;
}

// Everything that calls Ruby comes first, so that nothing can switch threads while the window is cut.
static void prepare_cut(const session *cut) {
  drain_gently(NULL);
  THREADS_EACH(thread) {
    if (cut->window && thread_object(thread) != rb_thread_current()) lifetimes_reap(thread);
  }
}

// Brings a thread's meters up to now, and returns the record that has the result. If other sessions cover the thread,
// that is a copy, so that cutting one session does not hand all the others a sample of every thread.
static tracked_thread *settle_for(session *cut, tracked_thread *thread, tracked_thread *copy, int64_t now_ns) {
  // The thread may have ended since `prepare_cut` checked it, and then has no stack to walk.
  if (thread_has_exited(thread)) {
    waits_finish(thread);
    return thread;
  }
  if (thread_session_count(thread) > 1 && thread_object(thread) != rb_thread_current() &&
      !*thread_wait_captures(thread)) {
    threads_copy(copy, thread, cut);
    thread = copy;
  }
  lifetimes_settle_at(thread, now_ns);
  return thread;
}

static recording *cut_window(session *cut, bool stop) {
  SAMPLER_LOCK();
  GC_LOCK();
  drain_all();
  int64_t now_ns = clock_wall_ns();
  recording *next = stop ? NULL : recording_new(cut->settings, now_ns);
  if (!stop && !next) return NULL;
  SOURCES_CALL(cut, cut, now_ns);
  THREADS_EACH(thread) {
    tracked_thread copy;
    if (session_ledger(cut, thread)) session_cut_thread(cut, settle_for(cut, thread, &copy, now_ns), next, now_ns);
  }
  recording *finished = sessions_cut(cut, next, now_ns);
  vm_frames_forget();
  if (stop) close_session(cut);
  return finished;
}

bool sampler_cut(session *cut, bool stop, recording **owner) {
  check_stack();
  SOURCES_CALL(discover, cut);
  SOURCES_CALL(prepare_cut);
  do {
    prepare_cut(cut);
  } while (heap_await_export(cut->heap));
  if (!cut->window) return false;
  SOURCES_CALL(settle);
  *owner = cut_window(cut, stop);
  if (stop) stop_sources(cut);
  return *owner != NULL;
}

void sampler_after_fork(void) {
  forked = true;
  sessions_active = false;
  gc_lock_forget_parent();
  sampler_lock_reset();
  job_forget_parent();
  ticker_forget_parent();
  SOURCES_CALL(after_fork);
}

static void mark(RB_UNUSED_VAR(void *data)) {
  if (!rb_during_gc()) return; // see threads/sampler_lock.h
  SAMPLER_LOCK();
  GC_LOCK();
  for (const session *each = sessions_first(); each; each = each->next) rb_gc_mark(each->object);
  threads_mark();
  SOURCES_CALL(mark);
  if (!vm_layout.frame_words) return;
  vm_stack_forget();
  vm_frames_mark();
}

// Ruby frees this object at shutdown, before it destroys the VM. That is the last chance to stop the triggers.
static void shut_down(RB_UNUSED_VAR(void *data)) {
  sessions_active = false;
  pacing_stop();
}

// Runs as a native thread ends. The ticker or another Ractor may still be reading its VM stack, which is about to be
// freed, so this waits for their locks.
static void await_readers(RB_UNUSED_VAR(void *record)) {
  SAMPLER_LOCK();
  GC_LOCK();
}

void sampler_init(void) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Sampler",
      .function = {.dmark = mark, .dfree = shut_down},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  threads_init(await_readers);
  sampler_lock_reset();
  conflicts_init();
  label_events_init();
  SOURCES_CALL(init);
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &runs));
  waits_listener = (struct waits_listener){.on_resume = on_resume, .on_started = ractors_on_new_thread};
  job_init(run_job);
  cpu_timer_init(ticks_on_signal);
}
