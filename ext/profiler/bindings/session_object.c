// Defines Native::Session and the sampler's methods on Native, the C side of lib/profiler/runtime/session.rb.
#include "bindings/bindings.h"

#include "bindings/window_object.h"
#include "collect/fibers.h"
#include "collect/pacing.h"
#include "collect/sampler.h"
#include "session/sessions.h"
#include "trigger/cpu_timer.h"

static void mark(void *data) {
  rb_gc_mark(((session *)data)->object);
  session_mark(data);
}

// A running session is marked, so it gets here only as Ruby shuts down. The sampler may still point to it then.
static void destroy(void *data) {
  if (!((session *)data)->window) ruby_xfree(data);
}

static size_t size_of(const void *data) { return session_bytes(data); }

static const rb_data_type_t session_type = {
    .wrap_struct_name = "Profiler::Native::Session",
    .function = {.dmark = mark, .dfree = destroy, .dsize = size_of},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY,
};

static session *session_of(VALUE self) {
  sampler_forget_parent();
  return rb_check_typeddata(self, &session_type);
}

static VALUE symbol(const char *name) { return ID2SYM(rb_intern(name)); }
static VALUE option(VALUE options, const char *name) { return rb_hash_fetch(options, symbol(name)); }

static unsigned value_types_of(VALUE options) {
  VALUE mode = option(options, "time_mode");
  unsigned types = (1U << VALUE_SAMPLES) | (1U << VALUE_RSS_GROWTH);
  if (mode != symbol("wall")) types |= 1U << VALUE_CPU;
  if (mode != symbol("cpu")) types |= 1U << VALUE_WALL;
  if (mode != symbol("cpu") && RTEST(option(options, "exact"))) types |= 1U << VALUE_DELAY;
  if (RTEST(option(options, "allocations"))) types |= (1U << VALUE_ALLOC_OBJECTS) | (1U << VALUE_ALLOC_SPACE);
  if (RTEST(option(options, "heap")))
    types |= (1U << VALUE_INUSE_OBJECTS) | (1U << VALUE_INUSE_SPACE) | (1U << VALUE_PEAK_SPACE);
  return types;
}

// The Ruby caller has validated the options. `threads` is a frozen Array, or nil for all threads.
static VALUE session_new(VALUE klass, VALUE options, VALUE threads) {
  session *self = NULL;
  VALUE object = TypedData_Make_Struct(klass, session, &session_type, self);
  self->object = object;
  self->threads = threads;
  self->settings = (recording_settings){
      .value_types = value_types_of(options),
      .max_depth = NUM2INT(option(options, "max_depth")),
      .gvl_waits = VM_HAS_GVL_HOOKS,
      .timeline = RTEST(option(options, "timeline")),
      .interval_ns = (int64_t)((NUM2DBL(option(options, "interval_ms")) * (double)MILLISECOND_NS) + 0.5),
  };
  VALUE target = option(options, "overhead_target_percentage");
  self->governor = (governor){.requested_ns = self->settings.interval_ns,
                              .interval_ns = self->settings.interval_ns,
                              .target = NIL_P(target) ? 0 : NUM2DBL(target) / 100};
  VALUE signals = option(options, "signals");
  self->signals = signals == Qtrue ? SIGNALS_ON : SIGNALS_AUTO;
  if (signals == Qfalse) self->signals = SIGNALS_OFF;
  self->force_getrusage = option(options, "clock") == symbol("getrusage");
  self->settings.gc = RTEST(option(options, "gc"));
  self->native = RTEST(option(options, "native"));
  self->exact = RTEST(option(options, "exact"));
  self->limits_fibers = option(options, "fibers") == symbol("current");
  self->period_ns = NUM2LL(option(options, "period_ns"));
  self->is_dump = RTEST(rb_hash_lookup(options, symbol("dump")));
  return object;
}

static VALUE session_start(VALUE self) { return sampler_start(session_of(self)) ? Qtrue : Qfalse; }
static VALUE session_running(VALUE self) { return session_of(self)->window ? Qtrue : Qfalse; }

static VALUE session_drop(VALUE self) {
  sampler_drop(session_of(self));
  return Qnil;
}

// The caller creates the window, so that it is not lost if an interrupt arrives as this method returns.
static VALUE session_take_window(VALUE self, VALUE window, VALUE stop) {
  return sampler_cut(session_of(self), RTEST(stop), window_object_recording(window)) ? Qtrue : Qfalse;
}

static VALUE session_empty_window(VALUE self) {
  VALUE window = window_object_new();
  *window_object_recording(window) = recording_new(session_of(self)->settings, clock_wall_ns());
  return window;
}

static void put(VALUE hash, const char *name, VALUE value) { rb_hash_aset(hash, symbol(name), value); }

static VALUE stats_of(const session *only) {
  sampler_catch_up();
  sampling_stats stats = sessions_stats(only);
  bool stopped = only && !only->window;
  int64_t interval_ns = stopped ? only->governor.interval_ns : sessions_interval_ns;
  size_t bytes = only ? session_bytes(only) : sampler_bytes();
  VALUE hash = rb_hash_new();
  put(hash, "samples", ULL2NUM(stats.samples));
  put(hash, "dropped_samples", ULL2NUM(stats.dropped_samples));
  put(hash, "skipped_samples", ULL2NUM((uint64_t)stats.skipped_samples));
  put(hash, "exact_samples", vm_stacks_are_read() ? Qtrue : Qfalse);
  put(hash, "fibers", vm_fibers_are_read() ? Qtrue : Qfalse);
  put(hash, "ractors", vm_ractors_are_read() ? Qtrue : Qfalse);
  put(hash, "inexact_samples", ULL2NUM(stats.inexact_samples));
  put(hash, "signals_received", ULL2NUM(stats.signals));
  put(hash, "sampling_time_ns_min", LL2NUM(stats.time_min_ns));
  put(hash, "sampling_time_ns_max", LL2NUM(stats.time_max_ns));
  put(hash, "sampling_time_ns_avg", LL2NUM(stats.timed ? stats.time_total_ns / (int64_t)stats.timed : 0));
  put(hash, "sampling_time_ns_total", LL2NUM(stats.time_total_ns));
  put(hash, "threads", UINT2NUM(stats.threads));
  put(hash, "unique_stacks", UINT2NUM(stats.unique_stacks));
  put(hash, "unique_stacks_with_trace", UINT2NUM(stats.traced_stacks));
  put(hash, "memory_bytes", SIZET2NUM(bytes));
  put(hash, "effective_interval_ms", DBL2NUM((double)interval_ns / (double)MILLISECOND_NS));
  put(hash, "effective_rate_hz", DBL2NUM(interval_ns ? (double)SECOND_NS / (double)interval_ns : 0));
  put(hash, "cpu_clock", symbol(cpu_clock_name()));
  put(hash, "trigger", symbol(pacing_trigger_name()));
  put(hash, "timer", symbol(pacing_timer_name()));
  return hash;
}

static VALUE session_stats(VALUE self) { return stats_of(session_of(self)); }

static VALUE session_reset_stats(VALUE self) {
  session *only = session_of(self);
  sampler_catch_up();
  sessions_reset_stats(only);
  return Qnil;
}

static VALUE native_stats(RB_UNUSED_VAR(VALUE self)) {
  sampler_forget_parent();
  return stats_of(NULL);
}

static VALUE native_run(RB_UNUSED_VAR(VALUE self)) {
  sampler_forget_parent();
  return sampler_run() ? ULL2NUM(sampler_run()) : Qnil;
}

static VALUE native_follow_fibers(VALUE self) {
  sampler_forget_parent();
  fibers_start_following();
  return self;
}

static VALUE native_trouble(RB_UNUSED_VAR(VALUE self)) {
  const char *trouble = pacing_trouble();
  return trouble ? rb_utf8_str_new_cstr(trouble) : Qnil;
}

static VALUE resume_timer(VALUE unused) {
  cpu_timer_resume();
  return unused;
}

static VALUE native_without_timer(VALUE self) {
  cpu_timer_pause();
  return rb_ensure(rb_yield, Qnil, resume_timer, self);
}

static VALUE native_give_up_signal(VALUE self) {
  if (cpu_timer_running()) cpu_timer_give_up("the program set its own trap for SIGPROF");
  return self;
}

void session_object_define(VALUE native) {
  VALUE session_class = rb_define_class_under(native, "Session", rb_cObject);
  rb_undef_alloc_func(session_class);
  rb_define_singleton_method(session_class, "new", session_new, 2);
  rb_define_method(session_class, "start", session_start, 0);
  rb_define_method(session_class, "running?", session_running, 0);
  rb_define_method(session_class, "take_window", session_take_window, 2);
  rb_define_method(session_class, "empty_window", session_empty_window, 0);
  rb_define_method(session_class, "drop", session_drop, 0);
  rb_define_method(session_class, "stats", session_stats, 0);
  rb_define_method(session_class, "reset_stats", session_reset_stats, 0);

  rb_define_const(native, "HAS_GVL_HOOKS", VM_HAS_GVL_HOOKS ? Qtrue : Qfalse);
  rb_define_singleton_method(native, "stats", native_stats, 0);
  rb_define_singleton_method(native, "run", native_run, 0);
  rb_define_singleton_method(native, "follow_fibers", native_follow_fibers, 0);
  rb_define_singleton_method(native, "trouble", native_trouble, 0);
  // Any Ractor can call exec and trap.
  rb_ext_ractor_safe(true);
  rb_define_singleton_method(native, "without_timer", native_without_timer, 0);
  rb_define_singleton_method(native, "give_up_signal", native_give_up_signal, 0);
  rb_ext_ractor_safe(false);
}
