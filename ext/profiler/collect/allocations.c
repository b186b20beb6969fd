// Samples allocations with Ruby's NEWOBJ and GC_END_MARK hooks, which are on only while a session wants allocations or
// the live heap. trigger/allocation_duty.h decides when the NEWOBJ hook is on. The hook counts every allocation for its
// thread, and trigger/allocation_pacer.h picks the ones to sample.
#include "collect/allocations.h"

#include <ruby.h>
#include <ruby/debug.h>

#include "collect/gc_pauses.h"
#include "collect/mallocs.h"
#include "collect/source.h"
#include "platform/job.h"
#include "platform/objects.h"
#include "platform/transient_heap.h"
#include "platform/vm.h"
#include "threads/labels.h"
#include "threads/walk.h"
#include "trigger/allocation_duty.h"
#include "trigger/allocation_pacer.h"

// A longer window is sampled at the same rate as a window of this length.
#define WINDOW_LIMIT_NS (60 * SECOND_NS)
// The share of the overhead target that the hook itself may use. Its samples have a separate share.
static const double SHARE_OF_TARGET = 0.25;

typedef void raw_hook(VALUE data, rb_trace_arg_t *event);

static allocation_pacer pacer;
// The pacer's clock runs only while the NEWOBJ hook is on. It then runs faster, to cover the stretches without the hook
// that the current stretch stands for (see trigger/allocation_duty.h).
static struct {
  int64_t set_at_ns; // on the wall clock
  int64_t set_to_ns;
  int64_t speed;
} pacer_clock;
static allocation_duty duty;
static uint32_t stretch_began_at; // Ruby's count of collections
static bool is_resting;           // the duty cycle is keeping the hook off
static bool is_read;              // the program reads `allocation_count`, so the hook has to stay on
static bool new_hooked, sweep_hooked;
static _Atomic bool counted; // whether some session has `allocations: true`
static bool is_retired;
static bool cut_short;         // whether a session lost its hooks to a Ractor
static bool fired;             // since the last review
static bool is_ignoring;       // see `allocations_ignore`
static uint64_t allocated;     // Ruby's count at the last review
static tracked_thread *latest; // the record of the thread that allocated last, or a stale one

void allocations_ignore(bool on) { is_ignoring = on; }

static thread_allocations *state_of(tracked_thread *thread) { return &thread->state.allocations; }

static bool is_wanted(const tracked_thread *thread) {
  for (const session *each = sessions_first(); each; each = each->next) {
    if (session_wants_memory(each) && session_ledger(each, thread)) return true;
  }
  return false;
}

static int64_t pacer_now_ns(void) {
  return pacer_clock.set_to_ns + ((clock_wall_ns() - pacer_clock.set_at_ns) * pacer_clock.speed);
}

static object_counts counts_now(void) { return (object_counts){objects_allocated(), objects_marked()}; }

// Runs in the NEWOBJ hook.
static void take_sample(tracked_thread *thread, VALUE object) {
  SAMPLER_LOCK();
  if (!is_wanted(thread)) return;
  mallocs_drain(); // the peak depends on what was freed before this object
  int64_t started_ns = cpu_clock_cost_ns();
  sessions_record(&(sample){.kind = SAMPLE_ALLOCATION,
                            .thread = thread,
                            .stack = walk_current_thread(thread),
                            .context = labels_of(thread_object(thread)),
                            .ticks = pacer.run * duty.size,
                            .object = object,
                            .klass = objects_class_of_new(object)});
  allocation_demand demand = {0};
  for (session *each = sessions_first(); each; each = each->next) {
    if (!session_wants_memory(each)) continue;
    each->allocations_seen += pacer.run;
    allocation_pacer_ask(&pacer, &demand, each->allocations_seen, each->governor.target, each->period_ns);
  }
  int64_t spent_ns = cpu_clock_cost_ns() - started_ns;
  sessions_note_allocation_sampling(spent_ns);
  allocation_pacer_adjust(&pacer, demand, pacer_now_ns(), spent_ns);
}

// The NEWOBJ hook. On Ruby 4.0 it also runs in other Ractors, whose objects are left out.
static void on_new_object(RB_UNUSED_VAR(VALUE data), rb_trace_arg_t *event) {
  fired = true;
  if (is_ignoring || !sessions_active) return;
  tracked_thread *thread = latest;
  if (!thread || thread_object(thread) != rb_thread_current()) {
    thread = threads_current();
    if (!thread || thread_ractor(thread)) return;
    latest = thread;
  }
  if (state_of(thread)->is_profiling) return;
  state_of(thread)->allocations++;
  pacer.passed++;
  if (--pacer.countdown > 0) return;
  if (!ruby_stack_check()) take_sample(thread, rb_tracearg_object(event));
  allocation_pacer_advance(&pacer);
}

// The GC_END_MARK hook.
static void on_marked(RB_UNUSED_VAR(VALUE data), RB_UNUSED_VAR(rb_trace_arg_t *event)) {
  heap_sweep();
  transient_heap_on_marked();
}

static void set_hook(bool *hooked, bool wanted, raw_hook *hook, rb_event_flag_t event) {
  if (*hooked == wanted) return;
  rb_event_hook_func_t function = (rb_event_hook_func_t)(void (*)(void))hook;
  if (wanted) {
    rb_add_event_hook2(function, event, Qnil, RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG);
  } else {
    rb_remove_event_hook(function);
  }
  *hooked = wanted;
}

static void set_hooks(bool on_new, bool on_sweep) {
  set_hook(&sweep_hooked, on_sweep, on_marked, RUBY_INTERNAL_EVENT_GC_END_MARK);
  set_hook(&new_hooked, on_new, on_new_object, RUBY_INTERNAL_EVENT_NEWOBJ);
}

static void follow_sessions(RB_UNUSED_VAR(const session *removed)) {
  bool counts = false;
  bool follows = false;
  for (const session *each = sessions_first(); each; each = each->next) {
    counts |= recording_has(each->window, VALUE_ALLOC_OBJECTS);
    follows |= each->heap != NULL;
  }
  bool allowed = !is_retired;
  cut_short |= !allowed && (counts || follows);
  counted = allowed && counts;
  is_resting = allowed && (counts || follows) && !allocation_duty_is_on(&duty);
  pacer_clock.set_to_ns = pacer_now_ns();
  pacer_clock.set_at_ns = clock_wall_ns();
  pacer_clock.speed = is_resting ? 0 : duty.size;
  set_hooks(allowed && (counts || follows) && !is_resting, allowed && follows);
  mallocs_follow_sessions(allowed);
}

static void hook_now(void) {
  allocation_duty_restart(&duty, clock_wall_ns(), counts_now());
  follow_sessions(NULL);
}

static void start(const session *added) {
  if (!session_wants_memory(added)) return;
  hook_now();
  allocation_pacer_restart(&pacer, pacer_now_ns());
}

// A session without an overhead target needs the hook to see every allocation.
static duty_limits limits_now(int64_t now_ns) {
  double target = is_read ? 0 : 1;
  int64_t window_ns = WINDOW_LIMIT_NS;
  for (const session *each = sessions_first(); each; each = each->next) {
    if (!session_wants_memory(each)) continue;
    if (each->governor.target < target) target = each->governor.target;
    int64_t expected_ns = each->last_window_ns ? each->last_window_ns : each->period_ns;
    window_ns = min_ns(window_ns, max_ns(expected_ns, now_ns - each->window->started_ns));
  }
  return (duty_limits){.share = target * SHARE_OF_TARGET, .window_ns = window_ns};
}

static bool is_sampling(void) { return new_hooked || is_resting; }

// A collection ends the current stretch. Hooks cannot be changed during GC, so the job does that afterwards.
static void mark(void) {
  if (sweep_hooked) transient_heap_on_mark();
  if (sessions_active && is_sampling() && limits_now(clock_wall_ns()).share > 0) job_request();
}

static void follow_duty(bool in_job) {
  int64_t now_ns = clock_wall_ns();
  if (!in_job && now_ns >= duty.overdue_ns) job_request();
  if (!in_job || (stretch_began_at == objects_collections_begun() && now_ns < duty.overdue_ns)) return;
  stretch_began_at = objects_collections_begun();
  allocation_duty_advance(&duty, limits_now(now_ns), now_ns, counts_now());
  follow_sessions(NULL);
}

// Ruby 3.x turns the hooks off when it frees a Ractor. This turns them on again if allocations were missed.
static void repair_hooks(void) {
  // The missed objects may have been another Ractor's. Allocating one here tests whether the hook still fires.
  if (!fired && allocated != objects_allocated()) {
    allocations_ignore(true);
    rb_ary_new();
    allocations_ignore(false);
    bool on_sweep = sweep_hooked;
    if (!fired) set_hooks(false, false);
    set_hooks(true, on_sweep);
  }
  fired = false;
  allocated = objects_allocated();
}

// Adjusts the pacer and the duty cycle to the program's rate of allocation.
static void review(bool in_job) {
  if (new_hooked) allocation_pacer_review(&pacer, pacer_now_ns());
  if (new_hooked && in_job) repair_hooks();
  if (is_sampling()) follow_duty(in_job);
}

static void settle(void) { review(true); }

// May run in any Ractor.
static VALUE allocation_count(RB_UNUSED_VAR(VALUE self)) {
  tracked_thread *thread = sessions_active && counted ? threads_current() : NULL;
  if (!thread || thread_ractor(thread)) return Qnil;
  if (!is_read) hook_now();
  is_read = true;
  return ULL2NUM(state_of(thread)->allocations);
}

static VALUE set_profiling(VALUE wanted) {
  tracked_thread *thread = sessions_active ? threads_current() : NULL;
  if (!thread) return Qfalse;
  bool was = state_of(thread)->is_profiling;
  state_of(thread)->is_profiling = RTEST(wanted);
  return was ? Qtrue : Qfalse;
}

// Objects that this thread allocates in the block are the profiler's own, and are neither counted nor sampled.
static VALUE unseen(RB_UNUSED_VAR(VALUE self)) {
  return rb_ensure(rb_yield, Qnil, set_profiling, set_profiling(Qtrue));
}

static VALUE retire(RB_UNUSED_VAR(VALUE self), VALUE gc_hook_too) {
  is_retired = true;
  if (RTEST(gc_hook_too)) gc_pauses_retire();
  follow_sessions(NULL);
  return Qnil;
}

static VALUE retired(RB_UNUSED_VAR(VALUE self)) { return is_retired ? Qtrue : Qfalse; }
static VALUE was_cut_short(RB_UNUSED_VAR(VALUE self)) { return cut_short ? Qtrue : Qfalse; }
static VALUE heap_restarted(RB_UNUSED_VAR(VALUE self)) { return heap_has_restarted() ? Qtrue : Qfalse; }

static void init(void) {
  VALUE profiler = rb_define_module("Profiler");
  heap_init();
  VALUE hooks = rb_define_module_under(rb_define_module_under(profiler, "Native"), "MemoryHooks");
  rb_define_singleton_method(hooks, "unseen", unseen, 0);
  rb_define_singleton_method(hooks, "retire", retire, 1);
  rb_define_singleton_method(hooks, "retired?", retired, 0);
  rb_define_singleton_method(hooks, "cut_short?", was_cut_short, 0);
  rb_define_singleton_method(hooks, "heap_restarted?", heap_restarted, 0);
  rb_ext_ractor_safe(true);
  rb_define_singleton_method(profiler, "allocation_count", allocation_count, 0);
  rb_ext_ractor_safe(false);
}

const source allocations_source = {
    .init = init, .start = start, .stop = follow_sessions, .poll = review, .settle = settle, .mark = mark};
