#include "threads/helper_thread.h"

#include <ruby/thread.h>
#include <stdatomic.h>

#include "platform/clock.h"
#include "platform/vm.h"

void (*helper_threads_on_timeout)(void);

static VALUE helper_class;
static VALUE parked;
static _Atomic bool any_parked;
static _Atomic int64_t progress_ns;

bool helper_thread_is(VALUE thread) { return rb_obj_class(thread) == helper_class; }
bool helper_threads_parked(void) { return any_parked; }

void helper_threads_wake(void) {
  while (RARRAY_LEN(parked) > 0) rb_thread_wakeup_alive(rb_ary_pop(parked));
  any_parked = false;
}

void helper_threads_note_progress(int64_t now_ns) { progress_ns = now_ns; }

typedef struct {
  wakeup *waker;
  int64_t deadline_ns;
  int64_t latest_ns;
} wait_call;

// Runs without the GVL.
static void *wait_blocking(void *argument) {
  wait_call *call = argument;
  int64_t step_ns = max_ns(MILLISECOND_NS, call->deadline_ns - clock_wall_ns()); // the deadline may have passed
  while (!wakeup_wait(call->waker, call->deadline_ns)) {
    helper_threads_on_timeout();
    if (call->deadline_ns >= call->latest_ns || progress_ns < call->deadline_ns - (step_ns / 2)) return NULL;
    call->deadline_ns = min_ns(call->latest_ns, call->deadline_ns + step_ns);
  }
  return call;
}

static void unblock(void *waker) { wakeup_send(waker); }

bool helper_thread_wait(wakeup *waker, int64_t deadline_ns, int64_t latest_ns) {
  wait_call call = {waker, deadline_ns, vm_has_loose_barrier() ? deadline_ns : latest_ns};
  return rb_thread_call_without_gvl(wait_blocking, &call, unblock, waker) != NULL;
}

// The mutex and condition variable are never destroyed, because in a forked child that could wait for a thread that no
// longer exists.
static const rb_data_type_t wakeup_type = {
    .wrap_struct_name = "Profiler::Native::Wakeup",
    .function = {.dfree = RUBY_TYPED_DEFAULT_FREE},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static wakeup *wakeup_of(VALUE self) { return rb_check_typeddata(self, &wakeup_type); }

static VALUE allocate_wakeup(VALUE klass) {
  wakeup *data = NULL;
  VALUE self = TypedData_Make_Struct(klass, wakeup, &wakeup_type, data);
  wakeup_init(data);
  return self;
}

static VALUE wake(VALUE self) {
  wakeup_send(wakeup_of(self));
  helper_threads_wake();
  return Qnil;
}

static int64_t time_after(VALUE seconds) { return clock_wall_ns() + (int64_t)(NUM2DBL(seconds) * (double)SECOND_NS); }

static VALUE wait_until_woken(VALUE self, VALUE seconds, VALUE most_seconds) {
  int64_t latest_ns = NIL_P(most_seconds) ? WAKEUP_NO_DEADLINE : time_after(most_seconds);
  return helper_thread_wait(wakeup_of(self), time_after(seconds), latest_ns) ? Qtrue : Qfalse;
}

// Sleeps in the only way that Ruby's deadlock check treats as blocked for ever.
static VALUE park(VALUE self) {
  if (wakeup_of(self)->woken) return Qnil;
  rb_ary_push(parked, rb_thread_current());
  any_parked = true;
  rb_thread_sleep_deadly();
  return Qnil;
}

void helper_thread_define(VALUE profiler, VALUE native) {
  rb_global_variable(&parked);
  parked = rb_ary_new();
  helper_class = rb_define_class_under(profiler, "HelperThread", rb_cThread);

  VALUE wakeup_class = rb_define_class_under(native, "Wakeup", rb_cObject);
  rb_define_alloc_func(wakeup_class, allocate_wakeup);
  rb_define_method(wakeup_class, "wake", wake, 0);
  rb_define_method(wakeup_class, "wait", wait_until_woken, 2);
  rb_define_method(wakeup_class, "park", park, 0);
}
