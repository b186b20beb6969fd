#include "collect/helper_thread.h"

#include "platform/bell.h"
#include "platform/clock.h"

static VALUE helper_class;
static VALUE parked;

bool helper_thread_is(VALUE thread) { return rb_obj_class(thread) == helper_class; }
bool helper_threads_parked(void) { return RARRAY_LEN(parked) > 0; }

void helper_threads_wake(void) {
  while (helper_threads_parked()) rb_thread_wakeup_alive(rb_ary_pop(parked));
}

// The mutex and condition are not destroyed: in a forked child, that could wait for a thread that is gone.
static const rb_data_type_t bell_type = {
    .wrap_struct_name = "Profiler::Native::Bell",
    .function = {.dfree = RUBY_TYPED_DEFAULT_FREE},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static bell *bell_of(VALUE self) { return rb_check_typeddata(self, &bell_type); }

static VALUE allocate_bell(VALUE klass) {
  bell *data = NULL;
  VALUE self = TypedData_Make_Struct(klass, bell, &bell_type, data);
  bell_init(data);
  return self;
}

static VALUE ring(VALUE self) {
  bell_ring(bell_of(self));
  helper_threads_wake();
  return Qnil;
}

static VALUE wait_for_ring(VALUE self, VALUE seconds) {
  int64_t deadline_ns = clock_wall_ns() + (int64_t)(NUM2DBL(seconds) * (double)SECOND_NS);
  return bell_wait_without_gvl(bell_of(self), deadline_ns) ? Qtrue : Qfalse;
}

// Sleeps in the one way that Ruby's deadlock check counts.
static VALUE park(VALUE self) {
  if (bell_of(self)->rung) return Qnil;
  rb_ary_push(parked, rb_thread_current());
  rb_thread_sleep_deadly();
  return Qnil;
}

void helper_thread_define(VALUE profiler, VALUE native) {
  rb_global_variable(&parked);
  parked = rb_ary_new();
  helper_class = rb_define_class_under(profiler, "HelperThread", rb_cThread);

  VALUE bell_class = rb_define_class_under(native, "Bell", rb_cObject);
  rb_define_alloc_func(bell_class, allocate_bell);
  rb_define_method(bell_class, "ring", ring, 0);
  rb_define_method(bell_class, "wait", wait_for_ring, 1);
  rb_define_method(bell_class, "park", park, 0);
}
