#include "collect/fibers.h"

#include <ruby/debug.h>
#include <ruby/fiber/scheduler.h>

#include "collect/lifetimes.h"
#include "collect/noted_labels.h"
#include "collect/parked_fibers.h"
#include "collect/source.h"
#include "platform/vm.h"
#include "platform/vm_fibers.h"
#include "threads/labels.h"

// A scheduler that starts a task with `resume` calls it directly, or through a few frames such as `tap`.
enum { RESUME_DEPTH = 3 };

static bool is_following;
static int scope_count; // how many sessions have a fiber scope

static running_fiber *running(tracked_thread *thread) { return &thread->state.fiber; }

static void note_running(tracked_thread *thread) {
  *running(thread) = (running_fiber){0};
  if (!is_following || !vm_fibers_are_read() || thread_ractor(thread)) return;
  vm_fiber fiber = vm_fiber_of(thread_vm(thread));
  *running(thread) = (running_fiber){.fiber = fiber,
                                     .object = vm_fiber_object(fiber),
                                     .may_wait = !NIL_P(rb_fiber_scheduler_current_for_thread(thread_object(thread)))};
}

// The clocks are read whenever the thread enters or leaves a scope, so the scope's time is exact however often it
// switches.
static void follow_scopes(tracked_thread *thread, vm_fiber entered) {
  SAMPLER_LOCK();
  bool is_settled = false;
  for (session *each = sessions_first(); each; each = each->next) {
    if (!fiber_scope_limits(&each->scope, thread)) continue;
    if (entered && vm_fiber_is_empty(entered)) fiber_scope_note_new(&each->scope, entered);
    bool is_outside = entered && !fiber_scope_has(&each->scope, entered);
    if (is_outside == each->scope.is_outside) continue;
    if (!is_settled) lifetimes_settle(thread);
    is_settled = true;
    session_cross_scope(each, thread, is_outside);
  }
}

// Only a new task inherits labels. Any other fiber, such as an Enumerator's, uses those of whichever fiber resumes it.
static bool is_new_task(const running_fiber *entered, VALUE scheduler) {
  if (!vm_fiber_is_empty(entered->fiber)) return false;
  vm_fiber resumer = vm_fiber_resumer(entered->fiber);
  return !resumer ||
         (vm_fiber_was_left_by(resumer, entered->object, 1) && vm_fiber_was_left_by(resumer, scheduler, RESUME_DEPTH));
}

static void switch_under_scheduler(tracked_thread *thread, running_fiber left, VALUE scheduler) {
  running_fiber *entered = running(thread);
  entered->may_wait = !NIL_P(rb_fiber_scheduler_current());
  VALUE inherited = is_new_task(entered, scheduler) ? labels_of_fiber(left.fiber) : Qnil;
  if (!NIL_P(inherited) && !RB_OBJ_FROZEN(thread_object(thread))) labels_restore(inherited);

  // A fiber that resumes another is shown as part of that one's stack, so it has no wait of its own.
  bool parks = left.may_wait && vm_fiber_resumer(entered->fiber) != left.fiber &&
               parked_fibers_is_waiting(left.fiber, scheduler);
  if (parks) parked_fibers_leave(left.entry, left.fiber, thread, clock_wall_ns());
}

static void follow(tracked_thread *thread) {
  if (thread->state.labels.spans_fibers) noted_labels_refresh(thread);
  if (!vm_fibers_are_read()) return;
  running_fiber left = *running(thread);
  vm_fiber entered = vm_fiber_of(thread_vm(thread));
  if (entered == left.fiber) return;
  *running(thread) = (running_fiber){.fiber = entered, .object = vm_fiber_object(entered)};
  if (scope_count > 0) follow_scopes(thread, entered);
  VALUE scheduler = vm_scheduler_of(thread_vm(thread));
  if (!NIL_P(scheduler)) switch_under_scheduler(thread, left, scheduler);
  running(thread)->entry = parked_fibers_enter(running(thread)->object, thread);
  RB_GC_GUARD(left.object);
}

// Runs in the FIBER_SWITCH hook, on the fiber that is entered. Ruby calls it only in the Ractor that added it.
static void on_switch(VM_HOOK_PARAMETERS) {
  tracked_thread *thread = sessions_active && vm_stacks_are_read() ? threads_current() : NULL;
  // Near the end of the machine stack, an overflow would leave a lock held. The job handles a skipped switch later.
  if (thread && !((sampler_lock_is_on || scope_count > 0) && ruby_stack_check())) follow(thread);
}

void fibers_start_following(void) {
  if (is_following || !sessions_active || !vm_stacks_are_read()) return;
  is_following = true;
  rb_add_event_hook(on_switch, RUBY_EVENT_FIBER_SWITCH, Qnil);
  SAMPLER_LOCK();
  THREADS_EACH(thread) note_running(thread);
}

// Our wrapper of Fiber.set_scheduler reports most schedulers, but C code can set one without it.
void fibers_on_job(tracked_thread *thread) {
  if (!vm_stacks_are_read()) return;
  if (thread->state.labels.spans_fibers || !NIL_P(rb_fiber_scheduler_get())) fibers_start_following();
  if (is_following) follow(thread);
}

static void discover(RB_UNUSED_VAR(const session *added)) {
  if (is_following || !vm_stacks_are_read()) return;
  if (noted_labels_span_fibers() || (vm_fibers_are_read() && parked_fibers_have_scheduler())) fibers_start_following();
}

static void follow_sessions(RB_UNUSED_VAR(const session *changed)) {
  scope_count = 0;
  for (const session *each = sessions_first(); each; each = each->next) scope_count += each->limits_fibers;
  if (scope_count > 0) fibers_start_following();
  if (sessions_first() || !is_following) return;
  is_following = false;
  rb_remove_event_hook(on_switch);
}

// Fibers are not read while a session with `exact: false` runs. A fiber scope then covers its whole thread.
static void change_mode(void) {
  THREADS_EACH(thread) {
    note_running(thread);
    if (!vm_fibers_are_read()) follow_scopes(thread, NULL);
  }
}

static void mark(void) {
  THREADS_EACH(thread) rb_gc_mark(running(thread)->object);
}

const source fibers_source = {.start = follow_sessions,
                              .discover = discover,
                              .stop = follow_sessions,
                              .change_mode = change_mode,
                              .begin_thread = note_running,
                              .mark = mark};
