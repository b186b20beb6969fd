// The extension's entry point. Data flows one way, and the folders are best read in this order:
//   platform/  clocks, and the differences between Rubies and between systems
//   trigger/   when to sample
//   collect/   what a sample holds, and which sessions get it
//   native/    C frames, for the sessions that ask for them
//   store/     where samples are summed, and how a window becomes a document
//   pprof/     the document, and its encoding
// collect/sampler.c connects them. bindings/session_object.c and bindings/window_object.c are what Ruby calls.
#include <ruby.h>

#include "bindings/document_object.h"
#include "bindings/file_sizes.h"
#include "bindings/gc_tracker.h"
#include "bindings/gzip_string.h"
#include "bindings/native_support.h"
#include "bindings/pending_error.h"
#include "bindings/session_object.h"
#include "bindings/window_object.h"
#include "collect/allocations.h"
#include "collect/gc_pauses.h"
#include "collect/sampler.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"

RUBY_FUNC_EXPORTED void Init_profiler_native(void) {
  VALUE profiler = rb_define_module("Profiler");
  VALUE native = rb_define_module_under(profiler, "Native");
  allocations_define(profiler, native);
  document_object_define(native);
  file_sizes_define(native);
  gc_pauses_init();
  gc_tracker_init(native);
  gzip_string_define(native);
  helper_thread_define(profiler, native);
  labels_define(profiler, native, (labels_listener){sampler_note_context, sampler_name_endpoint});
  native_support_define(native);
  pending_error_define(native);
  sampler_init();
  session_object_define(native);
  window_object_define(native);
}
