#include "threads/traces.h"

#include "platform/clock.h"
#include "threads/in_flight.h"
#include "threads/labels.h"

static VALUE trace_class;
static _Atomic uint64_t last_serial;

static void mark_trace(void *data) {
  rb_gc_mark(((trace *)data)->endpoint);
  rb_gc_mark(((trace *)data)->named_by);
  rb_gc_mark(((trace *)data)->trace_id);
}

// A fiber that is abandoned inside a request never ends that request, so it is removed here.
static void free_trace(void *data) {
  in_flight_leave(data);
  ruby_xfree(data);
}

static const rb_data_type_t trace_type = {
    .wrap_struct_name = "Profiler::Trace",
    .function = {.dmark = mark_trace, .dfree = free_trace},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static trace *trace_of(VALUE object) { return rb_check_typeddata(object, &trace_type); }

static uint64_t span_id_of(VALUE id, const char *name) {
  if (RB_FIXNUM_P(id) && FIX2LONG(id) >= 0) return FIX2LONG(id);
  if (RB_TYPE_P(id, T_BIGNUM) && RBIGNUM_POSITIVE_P(id) && rb_absint_size(id, NULL) <= 8) return rb_big2ull(id);
  rb_raise(rb_eArgError, "%s must be an Integer from 0 to 2**64 - 1, not %+" PRIsVALUE, name, id);
}

static VALUE trace_set_endpoint(VALUE self, VALUE endpoint) {
  VALUE text = NIL_P(endpoint) ? Qnil : labels_text_of(endpoint);
  for (VALUE object = self; !NIL_P(object); object = trace_of(object)->named_by) {
    RB_OBJ_WRITE(object, &trace_of(object)->endpoint, text);
    in_flight_rename(trace_of(object));
    labels_listener.on_endpoint(trace_of(object)->owner, text);
  }
  return endpoint;
}

static VALUE trace_endpoint(VALUE self) { return trace_of(self)->endpoint; }
static VALUE trace_root_span_id(VALUE self) { return ULL2NUM(trace_of(self)->owner.root_span_id); }
static VALUE trace_span_id(VALUE self) { return ULL2NUM(trace_of(self)->span_id); }

static bool will_count(VALUE object) {
  while (!NIL_P(object) && trace_of(object)->started_ns == 0) object = trace_of(object)->named_by;
  return !NIL_P(object);
}

// A nil argument takes its value from the enclosing trace. The two traces also share their endpoint, unless the new one
// has the root span of another request, or has its own endpoint while the enclosing one has no root span.
static VALUE new_trace(VALUE outer_object, VALUE root_span_id, VALUE span_id, VALUE endpoint) {
  trace outer = NIL_P(outer_object) ? (trace){.endpoint = Qnil, .trace_id = Qnil} : *trace_of(outer_object);
  uint64_t root = NIL_P(root_span_id) ? outer.owner.root_span_id : span_id_of(root_span_id, "root_span_id");
  uint64_t span = NIL_P(span_id) ? outer.span_id : span_id_of(span_id, "span_id");
  bool shares = !NIL_P(outer_object) && (outer.owner.root_span_id ? outer.owner.root_span_id == root : NIL_P(endpoint));

  trace *inner = NULL;
  VALUE object = TypedData_Make_Struct(trace_class, trace, &trace_type, inner);
  inner->owner.root_span_id = root;
  if (root == 0) inner->owner.serial = shares ? outer.owner.serial : ++last_serial;
  inner->request = shares ? outer.request : inner->owner;
  inner->span_id = span;
  if (!shares || (NIL_P(outer.endpoint) && !will_count(outer_object))) inner->started_ns = clock_wall_ns();
  RB_OBJ_WRITE(object, &inner->named_by, shares ? outer_object : Qnil);
  RB_OBJ_WRITE(object, &inner->endpoint, shares ? outer.endpoint : Qnil);
  RB_OBJ_WRITE(object, &inner->trace_id, root == outer.owner.root_span_id ? outer.trace_id : Qnil);
  if (!NIL_P(endpoint)) trace_set_endpoint(object, endpoint);
  return object;
}

static VALUE current_trace(RB_UNUSED_VAR(VALUE self)) { return labels_current_trace(); }

static VALUE use_trace(VALUE self, VALUE object) {
  if (!NIL_P(object)) trace_of(object);
  labels_use_trace(object);
  return self;
}

static VALUE enter_trace(RB_UNUSED_VAR(VALUE self), VALUE root_span_id, VALUE span_id, VALUE trace_id) {
  VALUE outer = labels_current_trace();
  VALUE object = new_trace(outer, root_span_id, span_id, Qnil);
  trace_of(object)->started_ns = 0; // it is never finished, so a trace inside it must count as the request
  if (!NIL_P(trace_id)) RB_OBJ_WRITE(object, &trace_of(object)->trace_id, labels_text_of(trace_id));
  labels_use_trace(object);
  return outer;
}

static VALUE leave_flight(VALUE object) {
  in_flight_leave(trace_of(object));
  return Qnil;
}

static VALUE yield_within(VALUE object) {
  return rb_ensure(rb_yield, object, labels_restore, labels_use_trace(object));
}

// A response's body is read inside its request's trace again, perhaps on another thread.
static VALUE within(RB_UNUSED_VAR(VALUE self), VALUE object) {
  return in_flight_enter(trace_of(object)) ? rb_ensure(yield_within, object, leave_flight, object)
                                           : yield_within(object);
}

static VALUE start_request(RB_UNUSED_VAR(VALUE self), VALUE endpoint, VALUE queued_ns) {
  VALUE started = new_trace(labels_current_trace(), Qnil, Qnil, endpoint);
  int64_t waited_ns = NUM2LL(queued_ns);
  for (VALUE object = started; !NIL_P(object); object = trace_of(object)->named_by) {
    trace_of(object)->queued_ns = waited_ns;
  }
  return started;
}

// Any of the traces that share the endpoint may be the one that counts as the request, so all are marked.
static VALUE fail_request(RB_UNUSED_VAR(VALUE self), VALUE failed) {
  for (VALUE object = failed; !NIL_P(object); object = trace_of(object)->named_by) trace_of(object)->failed = true;
  return Qnil;
}

// Of the traces that share an endpoint, the outermost one that is finished here counts as the request.
static VALUE finish_request(RB_UNUSED_VAR(VALUE self), VALUE object) {
  trace *finished = trace_of(object);
  if (finished->started_ns == 0 || NIL_P(finished->endpoint)) return Qnil;
  labels_listener.on_request(finished);
  finished->started_ns = 0;
  return Qnil;
}

// It lives on the machine stack, where the GC finds its objects.
typedef struct {
  VALUE trace;
  VALUE outer_context;
  bool has_returned;
} trace_call;

static VALUE run_trace(VALUE argument) {
  trace_call *call = (trace_call *)argument;
  VALUE result = rb_yield(call->trace);
  call->has_returned = true;
  return result;
}

// A block that is left by `break`, `throw` or `exit` has not failed.
static bool is_failure(VALUE error) {
  return RB_TYPE_P(error, T_OBJECT) && !RTEST(rb_obj_is_kind_of(error, rb_eSystemExit));
}

static VALUE leave_trace(VALUE argument) {
  const trace_call *call = (trace_call *)argument;
  if (!call->has_returned && is_failure(rb_errinfo())) trace_of(call->trace)->failed = true;
  leave_flight(call->trace);
  finish_request(Qnil, call->trace);
  return labels_restore(call->outer_context);
}

static VALUE with_trace(RB_UNUSED_VAR(VALUE self), VALUE root_span_id, VALUE span_id, VALUE endpoint) {
  if (!rb_block_given_p()) rb_raise(rb_eArgError, "with_trace needs a block");
  trace_call call = {.trace = new_trace(labels_current_trace(), root_span_id, span_id, endpoint)};
  call.outer_context = labels_use_trace(call.trace);
  in_flight_enter(trace_of(call.trace));
  return rb_ensure(run_trace, (VALUE)&call, leave_trace, (VALUE)&call);
}

void traces_define(VALUE profiler) {
  rb_ext_ractor_safe(true);
  trace_class = rb_define_class_under(profiler, "Trace", rb_cObject);
  rb_undef_alloc_func(trace_class);
  rb_define_method(trace_class, "endpoint", trace_endpoint, 0);
  rb_define_method(trace_class, "endpoint=", trace_set_endpoint, 1);
  rb_define_method(trace_class, "root_span_id", trace_root_span_id, 0);
  rb_define_method(trace_class, "span_id", trace_span_id, 0);

  VALUE context = rb_define_module_under(profiler, "Context");
  rb_define_singleton_method(context, "with_trace", with_trace, 3);
  rb_define_singleton_method(context, "current_trace", current_trace, 0);
  rb_define_singleton_method(context, "enter_trace", enter_trace, 3);
  rb_define_singleton_method(context, "restore", use_trace, 1);
  rb_define_singleton_method(context, "start_request", start_request, 2);
  rb_define_singleton_method(context, "fail_request", fail_request, 1);
  rb_define_singleton_method(context, "within", within, 1);
  rb_define_singleton_method(context, "finish_request", finish_request, 1);
  rb_ext_ractor_safe(false);
}
