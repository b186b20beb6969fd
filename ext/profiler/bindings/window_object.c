#include "bindings/window_object.h"

#include <ruby/thread.h>
#include <unistd.h>

#include "bindings/document_object.h"
#include "collect/lifetimes.h"
#include "export/eval_lines.h"
#include "export/export.h"
#include "export/native_names.h"
#include "platform/clock.h"
#include "pprof/source_files.h"

// Naming frames needs the GVL, so it yields to other threads this often.
#define GVL_SLICE_NS (4 * MILLISECOND_NS)

typedef struct {
  recording *window;
  named_frame *names;
  document *target;
  bool exported;  // `target` is complete
  VALUE document; // the result, or false
  int64_t slice_ends_ns;
  const char *libraries; // for pprof/source_files.h, or NULL; valid during `to_document`
  size_t libraries_length;
  bool is_first; // whether it is its session's first window
  pid_t maker;
} window_job;

static VALUE window_class;
static int64_t loaded_epoch_ns;

static void mark(void *data) {
  const window_job *job = data;
  rb_gc_mark(job->document);
  if (job->window) recording_mark(job->window);
}

static void release(window_job *job) {
  recording_free(job->window);
  free(job->names);
  if (job->target) document_free(job->target);
  *job = (window_job){.document = job->document};
}

// A forked child does not free its parent's window, which an export may have been changing at the fork.
static void destroy(void *data) {
  if (((window_job *)data)->maker == getpid()) release(data);
  ruby_xfree(data);
}

static const rb_data_type_t window_type = {
    .wrap_struct_name = "Profiler::Native::Window",
    .function = {.dmark = mark, .dfree = destroy},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY,
};

static window_job *job_of(VALUE self) { return rb_check_typeddata(self, &window_type); }

VALUE window_object_new(void) { return rb_data_typed_object_zalloc(window_class, sizeof(window_job), &window_type); }

recording **window_object_recording(VALUE object) {
  job_of(object)->maker = getpid();
  return &job_of(object)->window;
}

static void share_gvl(window_job *job) {
  if (clock_wall_ns() < job->slice_ends_ns) return;
  rb_thread_schedule();
  job->slice_ends_ns = clock_wall_ns() + GVL_SLICE_NS;
}

static void name_threads(window_job *job) {
  for (uint32_t index = 0; index < job->window->threads.count; index++) {
    VALUE thread = ((recorded_thread *)table_at(&job->window->threads, index))->thread;
    if (!NIL_P(thread)) recording_name_thread(job->window, index, lifetimes_name_of(thread));
    share_gvl(job);
  }
}

static void name_classes(window_job *job) {
  for (uint32_t index = 0; index < job->window->classes.count; index++) {
    recorded_class *entry = table_at(&job->window->classes, index);
    entry->name = frame_names_of_class(job->target, entry->klass);
    share_gvl(job);
  }
}

static void name_frames(window_job *job) {
  for (uint32_t index = 0; index < job->window->stacks.frames.count; index++) {
    job->names[index] = frame_names_of(job->target, *stack_tree_frame(&job->window->stacks, index));
    share_gvl(job);
  }
}

// Runs without the GVL.
static void *export_window(void *data) {
  window_job *job = data;
  eval_lines_forget(&job->window->stacks, job->names, job->target);
  native_names_resolve(&job->window->stacks, job->names, job->target);
  if (!export_recording(job->window, job->names, job->target)) return NULL;
  document_add_comment(job->target, job->is_first ? "#profiler window first" : "#profiler window later");
  if (job->libraries) source_files_describe(job->target, job->libraries, job->libraries_length, loaded_epoch_ns);
  job->exported = !document_failed(job->target);
  return NULL;
}

static void convert(window_job *job) {
  free(job->names);
  if (job->target) document_free(job->target);
  job->names = calloc(job->window->stacks.frames.count + 1, sizeof *job->names);
  job->target = document_new();
  if (!job->names || !job->target) return;
  job->slice_ends_ns = clock_wall_ns() + GVL_SLICE_NS;
  name_threads(job);
  name_classes(job);
  name_frames(job);
  rb_thread_call_without_gvl(export_window, job, NULL, NULL);
}

// Returns nil when out of memory. It can be called again after an interrupt. `libraries` is a frozen String, or nil.
static VALUE to_document(VALUE self, VALUE libraries, VALUE is_first) {
  window_job *job = job_of(self);
  job->libraries = NIL_P(libraries) ? NULL : StringValuePtr(libraries);
  job->libraries_length = NIL_P(libraries) ? 0 : (size_t)RSTRING_LEN(libraries);
  job->is_first = RTEST(is_first);
  if (job->window && !job->exported) convert(job);
  RB_GC_GUARD(libraries);
  if (job->exported && job->target) {
    document *finished = job->target;
    job->target = NULL;
    job->document = document_object_wrap(finished);
  }
  release(job);
  return job->document ? job->document : Qnil;
}

static VALUE is_empty(VALUE self) { return job_of(self)->window || job_of(self)->document ? Qfalse : Qtrue; }

// Releases the frames at once, so that code made by `eval` can be collected.
static VALUE let_go(VALUE self) {
  release(job_of(self));
  return Qnil;
}

static VALUE new_window(RB_UNUSED_VAR(VALUE klass)) { return window_object_new(); }

void window_object_define(VALUE native) {
  loaded_epoch_ns = clock_epoch_ns();
  window_class = rb_define_class_under(native, "Window", rb_cObject);
  rb_undef_alloc_func(window_class);
  rb_define_singleton_method(window_class, "new", new_window, 0);
  rb_define_method(window_class, "empty?", is_empty, 0);
  rb_define_method(window_class, "release", let_go, 0);
  rb_define_method(window_class, "to_document", to_document, 2);
}
