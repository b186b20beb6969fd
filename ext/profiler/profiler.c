// The extension's entry point. Data flows one way, and the folders are best read in this order:
//   platform/  clocks, and the differences between Rubies and between systems
//   trigger/   when to sample
//   collect/   what a sample holds, and which sessions get it
//   native/    C frames, for the sessions that ask for them
//   store/     where samples are summed, and how a window becomes a document
//   pprof/     the document, and its encoding
// sampler.c connects them. session_object.c and window_object.c are what Ruby calls.
#include <ruby.h>

#include "collect/allocations.h"
#include "collect/gc_pauses.h"
#include "collect/gc_tracker.h"
#include "collect/helper_thread.h"
#include "collect/labels.h"
#include "native/native_support.h"
#include "platform/file_sizes.h"
#include "platform/pending_error.h"
#include "pprof/document_object.h"
#include "pprof/gzip_string.h"
#include "sampler.h"
#include "session_object.h"
#include "window_object.h"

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
