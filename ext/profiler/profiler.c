// The extension's entry point. docs/architecture.md maps the folders, and follows one sample through them.
#include "bindings/bindings.h"
#include "bindings/document_object.h"
#include "bindings/document_readers.h"
#include "bindings/window_object.h"
#include "collect/gc_pauses.h"
#include "collect/sampler.h"
#include "platform/clock.h"
#include "platform/objects.h"
#include "platform/peek.h"
#include "platform/vm.h"
#include "threads/gvl_yield.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"
#include "threads/traces.h"

RUBY_FUNC_EXPORTED void Init_profiler_native(void) {
  VALUE profiler = rb_define_module("Profiler");
  VALUE native = rb_define_module_under(profiler, "Native");
  peek_init();
  clock_init();
  vm_init();
  objects_init();
  gc_pauses_init();
  sampler_init();
  VALUE document_class = document_object_define(native);
  document_readers_define(document_class);
  document_sums_define(document_class);
  document_writers_define(document_class);
  flight_object_define(native);
  gc_tracker_define(native);
  gvl_yield_define(native);
  gzip_string_define(native);
  helper_thread_define(profiler, native);
  inbox_object_define(native);
  labels_define(profiler, native);
  traces_define(profiler);
  listener_object_define(native);
  native_support_define(native);
  pending_error_define(native);
  pruning_define(native);
  real_define(profiler);
  record_search_define(native);
  retained_heap_define(native);
  session_object_define(native);
  window_object_define(native);
  forks_init();
}
