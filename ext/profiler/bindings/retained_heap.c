// Profiler::Native::RetainedHeap, which walks the heap. lib/profiler/runtime/retained_heap.rb prepares its arguments.
#include "bindings/bindings.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "bindings/document_object.h"
#include "collect/mallocs.h"
#include "platform/clock.h"
#include "platform/objects.h"
#include "retained/heap_layout.h"
#include "retained/heap_walk.h"
#include "retained/objspace.h"
#include "retained/path_export.h"
#include "retained/references.h"
#include "session/sessions.h"

typedef struct {
  VALUE roots;
  VALUE threads;
  VALUE probes; // the arguments of heap_layout_survey
  int64_t pause_limit_ns;
  size_t byte_limit;
  bool gc_is_ours; // we disabled the GC, so we must enable it again
  heap_walk walk;
  path_export export;
  document *target;
} walk_job;

// Returns true if this is the only Ractor. Counting Ractors is a method call, and as it returns another thread could
// run and start one. That would allocate objects, so we repeat the count until two calls in a row allocate equally
// many.
static bool is_alone(void) {
  for (uint64_t last = UINT64_MAX;;) {
    uint64_t before = objects_allocated();
    if (!objects_have_one_ractor()) return false;
    uint64_t allocated = objects_allocated() - before;
    if (allocated == last) return true;
    last = allocated;
  }
}

static void enable_gc(walk_job *job) {
  if (job->gc_is_ours) rb_gc_enable();
  job->gc_is_ours = false;
}

static void describe(const walk_job *job, int64_t start_epoch_ns, int64_t pause_ns) {
  document *target = job->target;
  document_add_sample_type(target, "retained_objects", "count");
  document_add_sample_type(target, "retained_space", "bytes");
  document_set_default_sample_type(target, "retained_space");
  document_set_window(target, start_epoch_ns, pause_ns);
  document_add_comment(target, "profiler format 1");
  char comment[128];
  (void)snprintf(comment, sizeof comment, "retained heap: process %d has %" PRId64 " bytes of compiled code",
                 (int)getpid(), job->walk.code_bytes);
  document_add_comment(target, comment);
  if (job->walk.outcome == WALK_OUT_OF_TIME) document_add_comment(target, "retained heap: partial, at the time limit");
  if (job->walk.outcome == WALK_OUT_OF_MEMORY) {
    document_add_comment(target, "retained heap: partial, at the memory limit");
  }
}

static VALUE run(VALUE data) {
  walk_job *job = (walk_job *)data;
  int64_t start_epoch_ns = clock_epoch_ns();
  int64_t start_ns = clock_wall_ns();
  heap_walk_init(&job->walk, start_ns + job->pause_limit_ns, job->byte_limit);
  // Disabling the GC also finishes any collection in progress, so the walk cannot meet a half-swept heap.
  job->gc_is_ours = !RTEST(rb_gc_disable());
  if (sessions_first()) mallocs_drain();
  heap_layout_survey(rb_ary_entry(job->probes, 0), rb_ary_entry(job->probes, 1), rb_ary_entry(job->probes, 2));
  heap_walk_run(&job->walk, job->roots, job->threads);
  heap_walk_end(&job->walk);
  job->target = path_export_choose(&job->export, &job->walk.paths) ? document_new() : NULL;
  enable_gc(job);

  if (job->target) {
    describe(job, start_epoch_ns, clock_wall_ns() - start_ns);
    path_export_write(&job->export, job->target, &job->walk.sites);
  }
  document *finished = job->target;
  job->target = NULL;
  return document_object_wrap(finished);
}

static VALUE clean_up(VALUE data) {
  walk_job *job = (walk_job *)data;
  enable_gc(job);
  heap_walk_end(&job->walk);
  path_export_clear(&job->export);
  table_clear(&job->walk.paths);
  allocation_sites_clear(&job->walk.sites);
  if (job->target) document_free(job->target);
  return Qnil;
}

// Returns a Native::Document, or nil if there is another Ractor.
static VALUE walk(RB_UNUSED_VAR(VALUE self), VALUE roots, VALUE threads, VALUE probes, VALUE pause_ns, VALUE bytes) {
  Check_Type(roots, T_ARRAY);
  Check_Type(threads, T_ARRAY);
  Check_Type(probes, T_ARRAY);
  if (!objspace_is_available()) rb_raise(rb_path2class("Profiler::Error"), "this Ruby does not let its heap be walked");
  walk_job job = {roots, threads, probes, .pause_limit_ns = NUM2LL(pause_ns), .byte_limit = NUM2SIZET(bytes)};
  return is_alone() ? rb_ensure(run, (VALUE)&job, clean_up, (VALUE)&job) : Qnil;
}

static VALUE restore_warnings(VALUE verbose) { return ruby_verbose = verbose; }
static VALUE get_global(VALUE name) { return rb_gv_get(StringValueCStr(name)); }
// An extension's getter can raise. The walk then finds the variable's value without its name.
static VALUE read_global(VALUE name) { return rb_rescue(get_global, name, NULL, Qnil); }

// Reads a global with warnings off, because Ruby warns about one that is deprecated or was never set.
static VALUE global(RB_UNUSED_VAR(VALUE self), VALUE name) {
  VALUE verbose = ruby_verbose;
  ruby_verbose = Qnil;
  return rb_ensure(read_global, name, restore_warnings, verbose);
}

void retained_heap_define(VALUE native) {
  references_init();
  VALUE module = rb_define_module_under(native, "RetainedHeap");
  rb_define_singleton_method(module, "walk", walk, 5);
  rb_define_singleton_method(module, "global", global, 1);
}
