// The least that timing waits can cost: a GVL hook that does nothing. It needs Ruby 3.2.
#include <ruby.h>
#include <ruby/thread.h>

#ifdef RUBY_INTERNAL_THREAD_EVENT_READY
static void ignore(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {}

static VALUE around(VALUE self) {
  rb_event_flag_t events =
      RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED | RUBY_INTERNAL_THREAD_EVENT_SUSPENDED;
  rb_internal_thread_event_hook_t *hook = rb_internal_thread_add_event_hook(ignore, events, NULL);
  VALUE result = rb_yield(Qnil);
  rb_internal_thread_remove_event_hook(hook);
  return result;
}
#else
static VALUE around(VALUE self) { return rb_yield(Qnil); }
#endif

void Init_idle_hook(void) { rb_define_module_function(rb_define_module("IdleHook"), "around", around, 0); }
