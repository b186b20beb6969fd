// Defines Native::Listener, which is the C side of lib/profiler/attach/responder.rb.
#include "attach/listener.h"
#include "attach/responder.h"
#include "base/buffer.h"
#include "bindings/bindings.h"
#include "collect/delays.h"
#include "platform/scheduler.h"
#include "platform/vm_threads.h"
#include "threads/gvl_yield.h"

// Ruby frees this object at shutdown, before it destroys the VM. That is the last chance to stop waking Ruby threads.
static void shut_down(RB_UNUSED_VAR(void *data)) { listener_close(); }

static void prepare(void) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Native::Listener",
      .function = {.dfree = shut_down},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  static bool prepared;
  if (prepared) return;
  prepared = true;
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &prepared));
}

static VALUE open_listener(VALUE self, VALUE path, VALUE about) {
  prepare();
  int error = listener_open(StringValueCStr(path), StringValueCStr(about));
  if (error) rb_syserr_fail_str(error, path);
  return self;
}

static VALUE close_listener(VALUE self) {
  listener_close();
  return self;
}

static VALUE stop_clients(VALUE self) {
  listener_stop_clients();
  return self;
}

static VALUE client_count(RB_UNUSED_VAR(VALUE self)) { return INT2FIX(listener_client_count()); }

// Sleeps until a client has a question. Returns [client, step, request].
static VALUE next_question(RB_UNUSED_VAR(VALUE self)) {
  static const char *const steps[] = {[LISTENER_START] = "start",
                                      [LISTENER_FLUSH] = "flush",
                                      [LISTENER_STOP] = "stop",
                                      [LISTENER_TIME_OUT] = "time_out"};
  listener_question question;
  while (!listener_take(&question)) responder_sleep();
  return rb_ary_new_from_args(3, INT2FIX(question.client), ID2SYM(rb_intern(steps[question.step])),
                              rb_utf8_str_new_cstr(question.request));
}

static VALUE answer(VALUE self, VALUE client, VALUE bytes, VALUE last) {
  StringValue(bytes);
  listener_answer(NUM2INT(client), RSTRING_PTR(bytes), RSTRING_LEN(bytes), RTEST(last));
  return self;
}

static VALUE is_yielding(RB_UNUSED_VAR(VALUE self), VALUE thread) {
  return gvl_yield_includes(thread) ? Qtrue : Qfalse;
}

static VALUE take_string(buffer *bytes) {
  VALUE packed = rb_str_new((const char *)bytes->bytes, (long)bytes->length);
  buffer_clear(bytes);
  return packed;
}

static void note_wait(const tracked_thread *waiter, const tracked_thread *holding, void *pairs) {
  int64_t pair[] = {thread_id(waiter), holding ? thread_id(holding) : 0};
  buffer_append(pairs, pair, sizeof pair);
}

// Needs a running session. Returns packed pairs of thread ids: a waiter, and then its holder or 0 for the GVL.
static VALUE waits(RB_UNUSED_VAR(VALUE self)) {
  buffer pairs = {0};
  delays_each_wait(note_wait, &pairs);
  return take_string(&pairs);
}

static bool is_runnable(const tracked_thread *thread) {
  return thread_object(thread) != rb_thread_current() && !thread_is_parallel(thread) &&
         scheduler_state_of(thread_native_clock(thread)) == SCHEDULER_RUNNABLE;
}

// Returns the packed ids of the threads that are running without the GVL. A thread that has only just released it gets
// a moment to fall asleep or to join the GVL's queue, which no thread can leave while the caller holds the GVL.
static VALUE running_without_gvl(RB_UNUSED_VAR(VALUE self)) {
  int64_t until_ns = clock_wall_ns() + (20 * MILLISECOND_NS);
  buffer ids = {0};
  THREADS_EACH(thread) {
    bool runs = is_runnable(thread);
    for (; runs && clock_wall_ns() < until_ns; runs = is_runnable(thread)) {
      nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND_NS}, NULL);
    }
    if (runs) buffer_append(&ids, &(int64_t){thread_id(thread)}, sizeof(int64_t));
  }
  return take_string(&ids);
}

// Ruby reports a thread as sleeping while it waits for the GVL after a system call, so this reads the GVL's queue.
static VALUE awaits_gvl(RB_UNUSED_VAR(VALUE self), VALUE thread) {
  vm_thread waiters[256];
  for (int at = vm_threads_gvl_waiters(waiters, sizeof waiters / sizeof *waiters) - 1; at >= 0; at--) {
    if (waiters[at] == vm_thread_of(thread)) return Qtrue;
  }
  return gvl_yield_includes(thread) ? Qtrue : Qfalse;
}

void listener_object_define(VALUE native) {
  VALUE listener = rb_define_module_under(native, "Listener");
  rb_define_singleton_method(listener, "open", open_listener, 2);
  rb_define_singleton_method(listener, "close", close_listener, 0);
  rb_define_singleton_method(listener, "stop_clients", stop_clients, 0);
  rb_define_singleton_method(listener, "client_count", client_count, 0);
  rb_define_singleton_method(listener, "next_question", next_question, 0);
  rb_define_singleton_method(listener, "answer", answer, 3);
  rb_define_singleton_method(listener, "running_without_gvl", running_without_gvl, 0);
  rb_define_singleton_method(listener, "awaits_gvl?", awaits_gvl, 1);
  rb_define_singleton_method(listener, "yielding?", is_yielding, 1);
  rb_define_singleton_method(listener, "waits", waits, 0);
}
