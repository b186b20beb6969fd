// Native::Flight: the C side of lib/profiler/flight/recorder.rb. Everything here runs with the GVL.
#include "bindings/bindings.h"

#include "flight/scene.h"
#include "flight/watchdog.h"
#include "platform/vm_survey.h"
#include "platform/vm_threads.h"

static VALUE prepare(VALUE self, VALUE thread, VALUE name, VALUE exact) {
  if (RTEST(exact)) vm_survey();
  vm_threads_survey(thread, name);
  return self;
}

static VALUE add(RB_UNUSED_VAR(VALUE self), VALUE folder, VALUE name, VALUE time_mode) {
  unsigned times = time_mode == ID2SYM(rb_intern("wall")) ? 0 : SCENE_CPU;
  if (time_mode != ID2SYM(rb_intern("cpu"))) times |= SCENE_WALL;
  int number = watchdog_add(StringValueCStr(folder), StringValueCStr(name), times);
  if (number < 0) rb_sys_fail_str(folder);
  return INT2FIX(number);
}

static VALUE remove_record(VALUE self, VALUE number) {
  watchdog_remove(NUM2INT(number));
  return self;
}

// Returns the errno of the record's latest write, or 0.
static VALUE note_saved(RB_UNUSED_VAR(VALUE self), VALUE number) {
  watchdog_note_saved(NUM2INT(number));
  return INT2FIX(watchdog_error(NUM2INT(number)));
}

static VALUE resume(VALUE unused) {
  watchdog_resume();
  return unused;
}

static VALUE without_records(VALUE self) {
  watchdog_pause();
  return rb_ensure(rb_yield, Qnil, resume, self);
}

// Ruby calls this as it frees its objects at shutdown. That is after the at_exit blocks, so a program that hangs or
// crashes in one of them still has a record.
static void shut_down(RB_UNUSED_VAR(void *data)) { watchdog_pause(); }

void flight_object_define(VALUE native) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Native::Flight",
      .function = {.dfree = shut_down},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  static char anything;
  watchdog_init();
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &anything));
  VALUE flight = rb_define_module_under(native, "Flight");
  rb_define_singleton_method(flight, "prepare", prepare, 3);
  rb_define_singleton_method(flight, "add", add, 3);
  rb_define_singleton_method(flight, "remove", remove_record, 1);
  rb_define_singleton_method(flight, "note_saved", note_saved, 1);
  rb_ext_ractor_safe(true); // any Ractor can call exec and exit!
  rb_define_singleton_method(flight, "without_records", without_records, 0);
  rb_ext_ractor_safe(false);
}
