// The extension's entry point.
#include <ruby.h>

RUBY_FUNC_EXPORTED void Init_profiler_native(void) {
  VALUE profiler = rb_define_module("Profiler");
  VALUE native = rb_define_module_under(profiler, "Native");
  (void)native;
}
