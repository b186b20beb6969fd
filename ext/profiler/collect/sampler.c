#include "collect/sampler.h"

#include "collect/allocations.h"
#include "collect/exact_ticks.h"
#include "collect/gc_pauses.h"
#include "collect/gc_time.h"
#include "collect/lifetimes.h"
#include "collect/native_ticks.h"
#include "collect/observer.h"
#include "collect/snapshots.h"
#include "collect/ticks.h"
#include "collect/waits.h"
#include "platform/job.h"
#include "platform/vm.h"
#include "session/other_threads.h"
#include "session/sessions.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"
#include "trigger/ticker.h"

static bool forked;
static uint64_t runs;
static bool discovered;   // whether the threads that began before this run are tracked
static bool used_signals; // as the last run ended
static bool can_be_exact;
static bool needs_retuning;
static const char *trouble;

static struct {
  int64_t at_ns;
  int64_t cost_ns;
} governed;

uint64_t sampler_run(void) { return sessions_active ? runs : 0; }
const char *sampler_trouble(void) { return trouble ? trouble : cpu_timer_refusal(); }

const char *sampler_trigger_name(void) {
  if (runs == 0) return "none";
  return (sessions_active ? cpu_timer_running() : used_signals) ? "setitimer" : "signal_free";
}

void sampler_catch_up(void) { exact_ticks_drain(); }
bool sampler_is_exact(void) { return exact_ticks_on(); }

const char *sampler_timer_name(void) {
  if (runs == 0 || !(sessions_active ? cpu_timer_running() : used_signals)) return "none";
  return cpu_timer_is_per_thread() ? "thread" : "process";
}

size_t sampler_bytes(void) {
  size_t bytes = threads_bytes() + snapshots_bytes() + walk_bytes() + captures_bytes();
  for (const session *each = sessions_first(); each; each = each->next) bytes += session_bytes(each);
  return bytes;
}

static bool wants_native_frames(void) {
  const session *each = sessions_first();
  while (each && !each->native) each = each->next;
  return each != NULL;
}

// `signals: false` is a promise, so it wins over every other session's wish.
static bool wants_signals(void) {
  bool insisted = false;
  bool too_fine = false;
  for (const session *each = sessions_first(); each; each = each->next) {
    if (each->signals == SIGNALS_OFF) return false;
    insisted |= each->signals == SIGNALS_ON;
    too_fine |= each->governor.requested_ns < clock_kernel_tick_ns();
  }
  if (threads_share_native_threads()) cpu_timer_give_up("with RUBY_MN_THREADS=1, SIGPROF can crash Ruby");
  if (!insisted && too_fine && !wants_native_frames()) return false;
  if (insisted ? conflicts_are_fatal() : conflicts_find() != NULL) cpu_timer_give_up(conflicts_find());
  return true;
}

// `exact: false` is a promise too.
static void choose_exactness(void) {
  bool exact = can_be_exact;
  bool timeline = false;
  for (const session *each = sessions_first(); each; each = each->next) {
    exact &= each->exact;
    timeline |= each->settings.timeline;
  }
  exact_ticks_configure(exact, timeline);
}

static void retune(void) {
  exact_ticks_drain();
  needs_retuning = false;
  int64_t interval_ns = INT64_MAX;
  for (const session *each = sessions_first(); each; each = each->next) {
    interval_ns = min_ns(interval_ns, each->governor.interval_ns);
  }
  if (!VM_HAS_GVL_HOOKS && interval_ns != ticker_interval_ns()) observer_rewind();
  sessions_set_interval(interval_ns);
  if (wants_signals()) {
    // Native frames are wanted of threads that Ruby does not know, too.
    cpu_timer_start(interval_ns, wants_native_frames() || !cpu_clock_is_per_thread());
  } else {
    cpu_timer_stop();
  }
  trouble = ticker_start(interval_ns, ticks_on_wall_tick) ? NULL : "no native thread could be started for the ticker";
}

static void choose_clock(void) {
  bool force_getrusage = false;
  for (const session *each = sessions_first(); each; each = each->next) force_getrusage |= each->force_getrusage;
  cpu_clock_choose(force_getrusage);
}

static int64_t cost_ns(void) {
  return sessions_cost_ns() + ((int64_t)(sessions_signal_count + ticker_wakeups()) * GOVERNOR_WAKEUP_COST_NS);
}

// In the job, in the RESUMED hook, or on the observer.
static void govern(void) {
  static const char *known_conflict;
  int64_t now_ns = clock_wall_ns();
  int64_t elapsed_ns = now_ns - governed.at_ns;
  needs_retuning |= conflicts_find() != known_conflict;
  known_conflict = conflicts_find();
  if (elapsed_ns >= GOVERNOR_PERIOD_NS) {
    double overhead = (double)(cost_ns() - governed.cost_ns) / (double)elapsed_ns;
    for (session *each = sessions_first(); each; each = each->next) {
      governor *budget = &each->governor;
      double missed =
          ((double)elapsed_ns / (double)budget->requested_ns) - ((double)elapsed_ns / (double)sessions_interval_ns);
      if (missed > 0) sessions_note_skipped(each, missed);
      int64_t earlier_ns = budget->interval_ns;
      governor_adjust(budget, sessions_interval_ns, overhead);
      needs_retuning |= budget->interval_ns != earlier_ns;
    }
    governed.at_ns = now_ns;
    governed.cost_ns = cost_ns();
  }
}

// The postponed job. It may run on a thread of another Ractor, which has no record and must touch nothing.
static void run_job(void) {
  if (!sessions_active) return;
  bool was_bound = threads_of_this_native_thread() != NULL;
  tracked_thread *thread = threads_current();
  if (!thread) return;
  // Ruby 3.2 resumed it without saying who it is.
  if (!was_bound && !VM_WALKS_OTHER_THREADS && thread->wait.waiting) {
    waits_settle(thread, clock_wall_ns());
    waits_begin_running(thread);
  }
  waits_end_unannounced(thread);
  exact_ticks_note_context(thread, labels_of(thread->thread));
  ticks_serve(thread, !was_bound);
  native_others_collect();
  helper_threads_wake();
  allocations_review();
  govern();
  if (needs_retuning) retune();
}

// RESUMED hook. The job seldom runs in a program that mostly waits, or under a JIT, so this does what it can of the
// job's housekeeping, and requests the job only for the rest.
static void keep_house(void) {
  native_others_collect();
  allocations_review_pace();
  govern();
  if (needs_retuning || helper_threads_parked()) job_request();
}

// RESUMED hook.
static void on_resume(void) {
  if (exact_ticks_drain_if_ready()) keep_house();
}

void sampler_note_context(VALUE context) {
  tracked_thread *thread = sessions_active && exact_ticks_on() ? threads_current() : NULL;
  if (thread) exact_ticks_note_context(thread, context);
}

void sampler_name_endpoint(endpoint_owner owner, VALUE endpoint) {
  if (sessions_active && threads_current()) sessions_name_endpoint(owner, endpoint);
}

// GC hook.
static void record_collection(const gc_collection *collection) {
  const tracked_thread *thread = sessions_active ? threads_of_this_native_thread() : NULL;
  for (session *each = thread ? sessions_first() : NULL; each; each = each->next) {
    const ledger *thread_ledger = session_ledger(each, thread);
    if (!thread_ledger || !each->settings.gc || !each->settings.timeline) continue;
    recording_add_collection(each->window, (recorded_collection){.end_ns = collection->end_ns,
                                                                 .duration_ns = collection->duration_ns,
                                                                 .reason = collection->reason,
                                                                 .thread = thread_ledger->thread,
                                                                 .major = collection->major});
  }
}

static void stop_triggers(void) {
  used_signals = cpu_timer_running();
  cpu_timer_stop();
  ticker_stop();
}

static void remove_session(session *removed) {
  sessions_remove(removed);
  exact_ticks_drain();
  native_ticks_follow_sessions();
  session_close(removed);
  allocations_follow_sessions();
  if (removed->settings.gc && removed->settings.timeline) gc_pauses_release();
  if (sessions_first()) {
    if (!sessions_active) return; // the parent's, in a forked child
    choose_clock();
    choose_exactness();
    retune();
    return;
  }
  stop_triggers();
  waits_stop();
  threads_clear();
  exact_ticks_drain();
  ticks_discard_unclaimed();
  observer_wake();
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

// Another session's threads are in the middle of their waits, which are not this one's up to now.
static void cover_tracked_threads(session *added, int64_t now_ns) {
  for (uint32_t slot = 0; slot < threads_slot_count(); slot++) {
    tracked_thread *thread = threads_at(slot);
    if (!thread) continue;
    thread_meters meters = thread->meters;
    if (thread->thread == rb_thread_current()) {
      meters_check(&meters, now_ns, threads_own_cpu_ns(threads_current()));
    } else {
      waits_peek(thread, &meters, now_ns);
    }
    thread->held_cpu_at_claim_ns = meters_held_cpu_ns(&meters);
    session_add_thread(added, thread, &meters);
  }
}

bool sampler_start(session *added) {
  bool gc_is_measured = RTEST(rb_funcall(rb_mGC, rb_intern("measure_total_time"), 0));
  if (added->exact) can_be_exact = exact_ticks_possible();
  lifetimes_install();
  if (added->window) return true;
  exact_ticks_drain();
  if (!VM_HAS_GVL_HOOKS) observer_forget_left_stacks();
  int64_t now_ns = clock_wall_ns();
  if (!session_open(added, now_ns)) return false;
  if (!sessions_first()) {
    runs++;
    discovered = false;
    governed.at_ns = now_ns;
    governed.cost_ns = cost_ns();
    cpu_timer_try_again();
    gc_time_start(gc_is_measured);
    waits_start(on_resume, keep_house);
  }
  added->governor.interval_ns = added->governor.requested_ns;
  native_others_collect();
  sessions_add(added);
  allocations_add_session(added);
  native_ticks_follow_sessions();
  if (added->settings.gc && added->settings.timeline) gc_pauses_acquire();
  choose_clock();
  choose_exactness();
  cover_tracked_threads(added, now_ns);
  retune();

  uint64_t run = runs;
  if (!discovered) lifetimes_discover();
  discovered |= run == runs;
  return true;
}

// All that takes calls to Ruby comes first, so that nothing can switch threads while the window is cut.
static void prepare_cut(const session *cut) {
  exact_ticks_drain();
  for (uint32_t slot = 0; slot < threads_slot_count() && cut->window; slot++) {
    tracked_thread *thread = threads_at(slot);
    if (!thread || thread->thread == rb_thread_current()) continue;
    lifetimes_reap(thread);
    if (VM_WALKS_OTHER_THREADS || !thread->thread || !session_ledger(cut, thread)) continue;
    if (!VM_HAS_GVL_HOOKS) {
      observer_look_at(thread, clock_wall_ns());
    } else if (!walk_reaches_other_threads() && NIL_P(thread->seen_stack)) {
      walk_remember(thread);
    }
  }
}

// Brings a thread up to now, and gives the record that has the result. If other sessions cover the thread, that is a
// copy, so that they are not each handed a sample of every thread whenever one of them is cut.
static tracked_thread *settle_for(session *cut, tracked_thread *thread, tracked_thread *copy, int64_t now_ns) {
  // It may have ended since it was last asked, and then has no stack to walk.
  if (thread->wait.exited) {
    waits_finish(thread);
    return thread;
  }
  if (thread->watchers > 1 && thread->thread != rb_thread_current() && !thread->wait.captures) {
    threads_copy(copy, thread);
    copy->only_for = cut;
    thread = copy;
  }
  lifetimes_settle(thread, now_ns);
  return thread;
}

recording *sampler_cut(session *cut, bool stop) {
  heap_measure(&cut->heap);
  do {
    prepare_cut(cut);
  } while (heap_await_export(cut->heap));
  gc_pauses_repair();
  allocations_review();
  if (!cut->window) return NULL;
  exact_ticks_drain();
  int64_t now_ns = clock_wall_ns();
  recording *next = stop ? NULL : recording_new(cut->settings, now_ns);
  if (!stop && !next) return NULL;
  for (uint32_t slot = 0; slot < threads_slot_count(); slot++) {
    tracked_thread *thread = threads_at(slot);
    if (!thread || !session_ledger(cut, thread)) continue;
    tracked_thread copy;
    session_cut_thread(cut, settle_for(cut, thread, &copy, now_ns), next, now_ns);
  }
  native_others_collect();
  recording *finished = session_cut(cut, next, now_ns);
  sessions_note_window(cut, finished);
  walk_forget_sites();
  if (stop) remove_session(cut);
  return finished;
}

bool sampler_observe(uint64_t run) {
  int64_t until_ns = clock_wall_ns() + SECOND_NS;
  while (sampler_run() == run && clock_wall_ns() < until_ns) {
    if (!observer_await_tick() || sampler_run() != run) continue;
    ticks_discard_unclaimed();
    exact_ticks_drain();
    observer_look(lifetimes_reap);
    if (sampler_run() != run) break;
    govern();
    if (needs_retuning) retune();
  }
  return sampler_run() == run;
}

// Runs inside fork, where next to nothing is allowed. The child has neither the timer nor the ticker.
static void after_fork_in_child(void) {
  forked = true;
  sessions_active = false;
  job_forget_parent();
  ticker_forget_parent();
  waits_forget_parent();
  snapshots_forget_parent();
  native_ticks_forget_parent();
  observer_init();
}

static void mark(void *unused) {
  (void)unused;
  for (const session *each = sessions_first(); each; each = each->next) rb_gc_mark(each->object);
  threads_mark();
  walk_mark();
  snapshots_mark(sessions_active && exact_ticks_on() ? ticks_gvl_holder() : NULL);
  gc_time_note_marking();
}

// Ruby frees this object as it shuts down, before it takes the VM apart: the last moment to silence the triggers.
static void shut_down(void *unused) {
  (void)unused;
  sessions_active = false;
  stop_triggers();
}

// The ticker may be reading the VM stack of a thread that has just ended, and that stack is about to be unmapped.
static void await_ticker(void *unused) {
  (void)unused;
  snapshots_lock();
  snapshots_unlock();
}

void sampler_init(void) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Sampler",
      .function = {.dmark = mark, .dfree = shut_down},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &runs));
  cpu_clock_choose(false);
  threads_init(await_ticker);
  gc_time_init();
  observer_init();
  conflicts_init();
  gc_pauses_on_collection(record_collection);
  job_init(run_job);
  cpu_timer_init(ticks_on_signal);
  pthread_atfork(NULL, NULL, after_fork_in_child);
}
