// The extension's entry point.
#include <ruby.h>

#include "collect/gc_pauses.h"
#include "collect/gc_tracker.h"
#include "pprof/document_object.h"

RUBY_FUNC_EXPORTED void Init_profiler_native(void) {
  VALUE profiler = rb_define_module("Profiler");
  VALUE native = rb_define_module_under(profiler, "Native");
  document_object_define(native);
  gc_pauses_init();
  gc_tracker_init(native);
}
