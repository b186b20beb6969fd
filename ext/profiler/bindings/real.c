// This is the C half of lib/profiler/base/real.rb. Clocks and sleeps are in C because a library such as Timecop
// replaces Ruby's methods when it loads, which can be before the profiler loads.
#include "bindings/bindings.h"

#include <ruby/fiber/scheduler.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "platform/clock.h"

static VALUE now(RB_UNUSED_VAR(VALUE self)) { return DBL2NUM((double)clock_wall_ns() / (double)SECOND_NS); }
static VALUE pid(RB_UNUSED_VAR(VALUE self)) { return PIDT2NUM(getpid()); }

static VALUE time_at(RB_UNUSED_VAR(VALUE self), VALUE epoch_ns) {
  int64_t ns = NUM2LL(epoch_ns);
  return rb_time_nano_new(ns / SECOND_NS, ns % SECOND_NS);
}

static VALUE time_now(VALUE self) { return time_at(self, LL2NUM(clock_epoch_ns())); }

static VALUE sleep_for(VALUE self, VALUE seconds) {
  VALUE scheduler = rb_fiber_scheduler_current();
  if (NIL_P(scheduler)) {
    rb_thread_wait_for(rb_time_interval(seconds));
  } else {
    rb_fiber_scheduler_kernel_sleep(scheduler, seconds);
  }
  return self;
}

static VALUE hostname(RB_UNUSED_VAR(VALUE self)) {
  struct utsname names;
  return rb_utf8_str_new_cstr(uname(&names) == 0 ? names.nodename : "");
}

// Returns the real classes, because libraries such as FakeFS point the constants at classes of their own.
static VALUE file_classes(RB_UNUSED_VAR(VALUE self)) { return rb_ary_new_from_args(3, rb_cFile, rb_cDir, rb_cIO); }

void real_define(VALUE profiler) {
  VALUE real = rb_define_module_under(profiler, "Real");
  rb_ext_ractor_safe(true);
  rb_define_singleton_method(real, "now", now, 0);
  rb_define_singleton_method(real, "time", time_now, 0);
  rb_define_singleton_method(real, "time_at", time_at, 1);
  rb_define_singleton_method(real, "sleep", sleep_for, 1);
  rb_define_singleton_method(real, "pid", pid, 0);
  rb_define_singleton_method(real, "hostname", hostname, 0);
  rb_define_singleton_method(real, "file_classes", file_classes, 0);
  rb_ext_ractor_safe(false);
}
