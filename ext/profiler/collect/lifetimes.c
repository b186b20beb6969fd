#include "collect/lifetimes.h"

#include <ruby/debug.h>
#include <string.h>
#include <unistd.h>

#include "base/short_path.h"
#include "collect/drain.h"
#include "collect/gc_time.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "platform/vm.h"
#include "threads/helper_thread.h"

static VALUE describe(VALUE thread) { return vm_ask(thread, "to_s"); }

static VALUE undescribed(VALUE unused, RB_UNUSED_VAR(VALUE error)) { return unused; }

// Returns the location of the thread's block as "path:line", or nil. The only source for that is Thread#to_s, which
// returns "#<Thread:0x... path:line status>".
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
  VALUE name = vm_ask(thread, "name");
  // Some older programs define their own `name` attribute on Thread.
  if (NIL_P(name) && rb_obj_class(thread) == rb_cThread) name = rb_attr_get(thread, rb_intern("@name"));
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

void lifetimes_settle_at(tracked_thread *thread, int64_t now_ns) {
  waits_settle(thread, max_ns(now_ns, thread_meters_of(thread)->checked_ns));
  if (!thread_copied_for(thread)) gc_time_claim(thread);
}

// The wall clock is read after the drain. Otherwise the drain would count as CPU time but not as wall time.
void lifetimes_settle(tracked_thread *thread) {
  SAMPLER_LOCK();
  GC_LOCK();
  drain_thread(thread);
  lifetimes_settle_at(thread, clock_wall_ns());
}

// The caller holds platform/gc_lock.h, so that the thread gets no more snapshots.
static void retire(tracked_thread *thread, VALUE name) {
  SOURCES_CALL(end_thread, thread);
  sessions_end_thread(thread, name);
  threads_remove(thread);
}

static void finish(tracked_thread *thread, VALUE name) {
  SAMPLER_LOCK();
  GC_LOCK();
  drain_thread(thread);
  waits_finish(thread);
  retire(thread, name);
}

// Returns the Thread if it is in the main Ractor, because only those can be asked `alive?`. Otherwise it returns 0.
static VALUE reap_if_in_ractor(tracked_thread *thread) {
  SAMPLER_LOCK();
  if (!thread_ractor(thread)) return thread_object(thread);
  if (thread_object(thread) && thread_has_exited(thread)) finish(thread, Qnil);
  return 0;
}

void lifetimes_reap(tracked_thread *thread) {
  VALUE subject = reap_if_in_ractor(thread);
  if (!subject || RTEST(vm_ask(subject, "alive?"))) return;
  VALUE name = lifetimes_name_of(subject);
  if (thread_object(thread) == subject) finish(thread, name);
}

static uint32_t origin_of(VALUE thread) {
  VALUE start = start_of(thread);
  return NIL_P(start) ? 1 : (uint32_t)table_hash(RSTRING_PTR(start), RSTRING_LEN(start)) | 1U;
}

static int64_t id_of(VALUE thread) { return NUM2LL(rb_obj_id(thread)); }

static void begin_tracking(tracked_thread *thread, gvl_state gvl) {
  waits_begin(thread, gvl);
  run_delay_start(thread_run_delay(thread), thread_meters_of(thread), thread_native_clock(thread),
                  thread_is_bound(thread) && thread_origin(thread) == 0);
  SOURCES_CALL(begin_thread, thread);
  sessions_add_thread(thread);
}

static void track_current(uint32_t origin) {
  VALUE current = rb_thread_current();
  int64_t id = id_of(current);
  if (!sessions_active || helper_thread_is(current)) return;
  SAMPLER_LOCK();
  tracked_thread *thread = threads_current();
  if (thread) {
    waits_begin(thread, GVL_HELD);
    return;
  }
  thread = threads_add(current, id, origin, CPU_HANDLE_NONE);
  if (!thread) return;
  threads_bind(thread);
  begin_tracking(thread, GVL_HELD);
}

static cpu_handle handle_of(VALUE thread) {
  // If the thread has not begun, a hook that recognised it by its clock would walk a stack that does not exist yet.
  if (vm_thread_has_yet_to_begin(thread)) return CPU_HANDLE_NONE;
  VALUE native_id = vm_ask(thread, "native_thread_id");
  cpu_handle handle = RB_FIXNUM_P(native_id) ? cpu_handle_of(FIX2LONG(native_id)) : CPU_HANDLE_NONE;
  // After a fork, Ruby 3.1 and 3.2 still return the parent's id for the main thread.
  return handle == CPU_HANDLE_NONE && thread == rb_thread_main() ? cpu_handle_of(getpid()) : handle;
}

static void track_other(VALUE other) {
  if (helper_thread_is(other) || threads_find(other)) return;
  int64_t id = id_of(other);
  cpu_handle handle = handle_of(other);
  VALUE status = vm_ask(other, "status");
  SAMPLER_LOCK();
  if (!RTEST(status) || !sessions_active || threads_find(other)) return;
  tracked_thread *thread = threads_add(other, id, 0, handle);
  bool wants_gvl = RB_TYPE_P(status, T_STRING) && strcmp(RSTRING_PTR(status), "run") == 0;
  if (thread) begin_tracking(thread, wants_gvl ? GVL_WANTED : GVL_RELEASED);
}

// Asking for an object_id could allocate, so these threads get our own ids. They are odd, because object ids are even.
void lifetimes_track_in_ractor(VALUE thread, gvl_state gvl) {
  static int64_t last_id = -1;
  SAMPLER_LOCK();
  GC_LOCK();
  tracked_thread *added =
      sessions_active && !threads_find(thread) ? threads_add(thread, last_id += 2, 0, CPU_HANDLE_NONE) : NULL;
  if (!added) return;
  // A thread releases its stack before its EXITED hook, and that hook may have run before the record existed.
  if (gvl == GVL_RELEASED && !vm_thread_has_stack(thread_vm(added))) {
    threads_remove(added);
  } else {
    begin_tracking(added, gvl);
  }
}

void lifetimes_discover(void) {
  track_current(0);
  VALUE all = rb_Array(vm_ask(rb_cThread, "list"));
  for (long at = 0; at < RARRAY_LEN(all); at++) track_other(RARRAY_AREF(all, at));
  RB_GC_GUARD(all);
}

// Runs in the THREAD_BEGIN hook, on the new thread, with the GVL.
static void begin(VALUE current) {
  // Ruby reuses native threads, and the last Ruby thread on this one may have ended without an event.
  tracked_thread *earlier = threads_of_this_native_thread();
  if (earlier && thread_object(earlier) != current) lifetimes_reap(earlier);
  // On Ruby 3.1 no hook reports such an end, so all threads are checked whenever their number has doubled.
  static uint32_t count_to_ask_at;
  bool asks_all = !VM_HAS_GVL_HOOKS && threads_count() >= count_to_ask_at;
  if (threads_take_exits(true) || asks_all) {
    THREADS_EACH(thread) {
      if (asks_all || thread_has_exited(thread) || thread_migrates(thread)) lifetimes_reap(thread);
    }
  }
  if (asks_all || 4 * threads_count() < count_to_ask_at) count_to_ask_at = 2 * threads_count();
  if (!helper_thread_is(current)) track_current(origin_of(current));
}

// Runs in the THREAD_END hook, on the ending thread, with the GVL.
static void end(VALUE current) {
  // Ruby already reports this thread as dead, so another thread may reap it while we ask for its name.
  tracked_thread *thread = threads_current();
  if (thread && !VM_HAS_GVL_HOOKS) lifetimes_settle(thread);
  if (thread) drain_gently(thread);
  VALUE name = lifetimes_name_of(current);
  SAMPLER_LOCK();
  thread = sessions_active ? threads_current() : NULL;
  if (!thread) return;
  GC_LOCK();
  lifetimes_settle(thread);
  // The CPU clock was read after the wall clock, and no later check will let wall time catch up, so this one does.
  if (VM_HAS_GVL_HOOKS) meters_check(thread_meters_of(thread), clock_wall_ns(), CPU_UNKNOWN);
  retire(thread, name);
}

static void on_thread_event(VM_HOOK_PARAMETERS) {
  if (sessions_active) (event == RUBY_EVENT_THREAD_BEGIN ? begin : end)(rb_thread_current());
}

void lifetimes_install(void) {
  static bool installed;
  if (installed) return;
  rb_add_event_hook(on_thread_event, RUBY_EVENT_THREAD_BEGIN | RUBY_EVENT_THREAD_END, Qnil);
  installed = true;
}
