#include "collect/lifetimes.h"

#include <ruby/debug.h>
#include <string.h>
#include <unistd.h>

#include "base/short_path.h"
#include "collect/cpu_samples.h"
#include "collect/exact_ticks.h"
#include "collect/gc_time.h"
#include "collect/observer.h"
#include "collect/ticks.h"
#include "collect/waits.h"
#include "platform/vm.h"
#include "session/sessions.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"

static VALUE describe(VALUE thread) { return vm_ask_thread(thread, "to_s"); }

static VALUE undescribed(VALUE unused, VALUE error) {
  (void)error;
  return unused;
}

// Where the thread's block is written, as "path:line", or nil. Thread#to_s is the only way to learn that. It gives
// "#<Thread:0x... path:line status>".
static VALUE start_of(VALUE thread) {
  VALUE description = rb_rescue2(describe, thread, undescribed, Qnil, rb_eEncodingError, (VALUE)0);
  if (!RB_TYPE_P(description, T_STRING)) return Qnil;
  const char *text = RSTRING_PTR(description);
  long end = RSTRING_LEN(description) - 1;
  while (end > 0 && text[end] != ' ') end--;
  long start = 1;
  while (start < end && text[start - 1] != ' ') start++;
  return start < end ? vm_utf8(rb_str_subseq(description, start, end - start)) : Qnil;
}

VALUE lifetimes_name_of(VALUE thread) {
  VALUE name = vm_ask_thread(thread, "name");
  if (RB_SYMBOL_P(name)) name = rb_sym2str(name);
  if (RB_TYPE_P(name, T_STRING)) return vm_utf8(name);
  if (thread == rb_thread_main()) return rb_utf8_str_new_cstr("main");
  VALUE start = start_of(thread);
  if (NIL_P(start)) return Qnil;
  name = rb_utf8_str_new_cstr("thread at ");
  size_t skipped = short_path_start(RSTRING_PTR(start), RSTRING_LEN(start));
  rb_str_cat(name, RSTRING_PTR(start) + skipped, RSTRING_LEN(start) - (long)skipped);
  RB_GC_GUARD(start);
  return name;
}

void lifetimes_settle(tracked_thread *thread, int64_t now_ns) {
  if (thread->thread == rb_thread_current()) {
    meters_check(&thread->meters, now_ns, threads_own_cpu_ns(threads_current()));
    cpu_samples_classify(thread);
  } else if (VM_HAS_GVL_HOOKS) {
    waits_settle(thread, now_ns);
  } else {
    meters_check(&thread->meters, now_ns, threads_other_cpu_ns(thread));
  }
  if (!VM_HAS_GVL_HOOKS) observer_settle(thread, now_ns);
  if (!thread->only_for) gc_time_claim(thread, 0);
}

static void retire(tracked_thread *thread, VALUE name) {
  sessions_end_thread(thread, name);
  threads_remove(thread);
}

// Ruby 3.1 does not say when it ended. It outlived the last sign of life by at least the CPU that it has burnt since.
static void finish_unannounced(tracked_thread *thread) {
  thread_meters *meters = &thread->meters;
  int64_t alive_ns = max_ns(thread->observed.still_until_ns, meters->checked_ns + meters->cpu_lead_ns);
  int64_t cpu_ns = threads_other_cpu_ns(thread);
  meters_check(meters, min_ns(alive_ns + meters_unchecked_cpu_ns(meters, cpu_ns), clock_wall_ns()), cpu_ns);
  observer_settle(thread, min_ns(alive_ns, meters->checked_ns));
}

void lifetimes_reap(tracked_thread *thread) {
  VALUE subject = thread->thread;
  if (!subject || RTEST(vm_ask_thread(subject, "alive?"))) return;
  VALUE name = lifetimes_name_of(subject);
  if (thread->thread != subject) return;
  exact_ticks_drain();
  if (VM_HAS_GVL_HOOKS) {
    waits_finish(thread);
  } else {
    finish_unannounced(thread);
  }
  retire(thread, name);
}

static uint32_t origin_of(VALUE thread) {
  VALUE start = start_of(thread);
  return NIL_P(start) ? 1 : (uint32_t)table_hash(RSTRING_PTR(start), RSTRING_LEN(start)) | 1U;
}

static int64_t id_of(VALUE thread) { return NUM2LL(rb_obj_id(thread)); }

static void begin_tracking(tracked_thread *thread) {
  run_delay_start(&thread->run_delay, &thread->meters, thread->native_clock, thread->bound && thread->origin == 0);
  exact_ticks_note_context(thread, labels_of(thread->thread));
  observer_begin(thread);
  sessions_add_thread(thread);
}

static void track_current(uint32_t origin) {
  VALUE current = rb_thread_current();
  int64_t id = id_of(current);
  if (!sessions_active || helper_thread_is(current)) return;
  tracked_thread *thread = threads_current();
  if (thread) {
    waits_begin_running(thread);
    return;
  }
  thread = threads_add(current, id, CPU_HANDLE_NONE);
  if (!thread) return;
  thread->origin = origin;
  threads_bind(thread);
  waits_begin_running(thread);
  begin_tracking(thread);
}

static bool wants_gvl(VALUE status) { return RB_TYPE_P(status, T_STRING) && strcmp(RSTRING_PTR(status), "run") == 0; }

// Before Ruby 3.3, a thread takes the GVL before it has a stack to walk or to flag, so no hook may know it by its
// clock.
static bool has_yet_to_begin(VALUE thread) {
  if (VM_WALKS_OTHER_THREADS || !wants_gvl(vm_ask_thread(thread, "status"))) return false;
  return RARRAY_LEN(rb_Array(vm_ask_thread(thread, "backtrace_locations"))) == 0;
}

static cpu_handle handle_of(VALUE thread) {
  if (has_yet_to_begin(thread)) return CPU_HANDLE_NONE;
  VALUE native_id = vm_ask_thread(thread, "native_thread_id");
  cpu_handle handle = RB_FIXNUM_P(native_id) ? cpu_handle_of(FIX2LONG(native_id)) : CPU_HANDLE_NONE;
  // After a fork, Ruby 3.1 and 3.2 still give the parent's id for the main thread.
  return handle == CPU_HANDLE_NONE && thread == rb_thread_main() ? cpu_handle_of(getpid()) : handle;
}

static void track_other(VALUE other) {
  if (helper_thread_is(other) || threads_find(other)) return;
  int64_t id = id_of(other);
  cpu_handle handle = handle_of(other);
  VALUE status = vm_ask_thread(other, "status");
  if (!RTEST(status) || !sessions_active || threads_find(other)) return;
  tracked_thread *thread = threads_add(other, id, handle);
  if (!thread) return;
  waits_begin_waiting(thread, wants_gvl(status));
  begin_tracking(thread);
}

void lifetimes_discover(void) {
  track_current(0);
  VALUE all = rb_funcall(rb_cThread, rb_intern("list"), 0);
  for (long at = 0; at < RARRAY_LEN(all); at++) track_other(RARRAY_AREF(all, at));
  RB_GC_GUARD(all);
}

// THREAD_BEGIN hook, on the new thread, with the GVL.
static void begin(VALUE current) {
  // Ruby reuses native threads, and this one's last tenant may have left without notice.
  tracked_thread *earlier = threads_of_this_native_thread();
  if (earlier && earlier->thread != current) lifetimes_reap(earlier);
  if (waits_take_exits()) {
    for (uint32_t slot = 0; slot < threads_slot_count(); slot++) {
      tracked_thread *thread = threads_at(slot);
      if (thread && (thread->wait.exited || thread->migrates)) lifetimes_reap(thread);
    }
  }
  if (!helper_thread_is(current)) track_current(origin_of(current));
}

// THREAD_END hook, on the ending thread, with the GVL.
static void end(VALUE current) {
  // Ruby already calls this thread dead, so one that gets the GVL while the name is asked may reap it.
  tracked_thread *thread = threads_current();
  if (thread) exact_ticks_drain();
  if (thread && !VM_HAS_GVL_HOOKS) lifetimes_settle(thread, clock_wall_ns());
  VALUE name = lifetimes_name_of(current);
  thread = sessions_active ? threads_current() : NULL;
  if (!thread) return;
  exact_ticks_drain();
  lifetimes_settle(thread, clock_wall_ns());
  waits_end_running(thread);
  retire(thread, name);
}

static void on_thread_event(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
  (void)data;
  (void)self;
  (void)method;
  (void)owner;
  // On Ruby 3.1, ticks still pending are not those of the next thread to run, which would take them for a stall.
  if (sessions_active) ticks_discard_unclaimed();
  if (sessions_active) (event == RUBY_EVENT_THREAD_BEGIN ? begin : end)(rb_thread_current());
}

// SWITCH hook on Ruby 3.1, with the GVL. A thread is often preempted right after a wait, for the observer's own sake.
// The ticks so far were not spent at the stack that the observer is about to see.
static void on_preemption(RB_UNUSED_VAR(rb_event_flag_t event), RB_UNUSED_VAR(VALUE data), RB_UNUSED_VAR(VALUE self),
                          RB_UNUSED_VAR(ID method), RB_UNUSED_VAR(VALUE owner)) {
  tracked_thread *thread = sessions_active ? threads_current() : NULL;
  if (thread) exact_ticks_drain();
  if (thread) observer_note_held(thread, 0);
}

// FIBER_SWITCH hook, on the fiber that is entered, with the GVL of its Ractor.
static void on_fiber_switch(RB_UNUSED_VAR(rb_event_flag_t event), RB_UNUSED_VAR(VALUE data), RB_UNUSED_VAR(VALUE self),
                            RB_UNUSED_VAR(ID method), RB_UNUSED_VAR(VALUE owner)) {
  tracked_thread *thread = sessions_active && exact_ticks_on() ? threads_current() : NULL;
  if (thread) exact_ticks_note_context(thread, labels_of(thread->thread));
}

void lifetimes_install(void) {
  static bool installed;
  if (installed) return;
  rb_add_event_hook(on_thread_event, RUBY_EVENT_THREAD_BEGIN | RUBY_EVENT_THREAD_END, Qnil);
  if (!VM_HAS_GVL_HOOKS) rb_add_event_hook(on_preemption, RUBY_INTERNAL_EVENT_SWITCH, Qnil);
  rb_add_event_hook(on_fiber_switch, RUBY_EVENT_FIBER_SWITCH, Qnil);
  installed = true;
}
