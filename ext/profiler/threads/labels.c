#include "threads/labels.h"

#include <string.h>

#include "platform/vm.h"
#include "store/label_names.h"

static ID context_key;
static VALUE context_class;
static VALUE trace_class;
static _Atomic uint64_t last_serial;
static labels_listener listener;
static size_t reserved_lengths[KEY_RESERVED_COUNT];

VALUE labels_of(VALUE thread) {
  VALUE context = rb_thread_local_aref(thread, context_key);
  // The program can write to any fiber-local variable.
  return RB_TYPE_P(context, T_ARRAY) && RBASIC_CLASS(context) == context_class ? context : Qnil;
}

static VALUE restore(VALUE context) {
  listener.on_change(context);
  return rb_thread_local_aset(rb_thread_current(), context_key, context);
}

// A context while it is put together. It lives on the machine stack, where the garbage collector sees it.
typedef struct {
  VALUE fields[CONTEXT_FIRST_LABEL + (2 * CONTEXT_LABEL_LIMIT)];
  long count;
} draft;

static void copy(draft *self, VALUE context) {
  self->fields[CONTEXT_TRACE] = Qnil;
  self->count = NIL_P(context) ? CONTEXT_FIRST_LABEL : RARRAY_LEN(context);
  for (long at = 0; !NIL_P(context) && at < self->count; at++) self->fields[at] = RARRAY_AREF(context, at);
}

static void put_in_force(const draft *self) {
  if (self->count == CONTEXT_FIRST_LABEL && NIL_P(self->fields[CONTEXT_TRACE])) {
    restore(Qnil);
    return;
  }
  VALUE context = rb_obj_reveal(rb_obj_hide(rb_ary_new_from_values(self->count, self->fields)), context_class);
  RB_OBJ_FREEZE(context);
  restore(context);
}

static VALUE text_of(VALUE object) {
  VALUE text = RB_SYMBOL_P(object) ? rb_sym2str(object) : rb_obj_as_string(object);
  return rb_str_new_frozen(vm_utf8(text));
}

static bool same_text(VALUE text, const char *bytes, size_t length) {
  return (size_t)RSTRING_LEN(text) == length && memcmp(RSTRING_PTR(text), bytes, length) == 0;
}

static void check_key(VALUE key) {
  bool reserved = RSTRING_LEN(key) == 0;
  for (label_key each = 0; each < KEY_RESERVED_COUNT; each++)
    reserved |= same_text(key, LABEL_KEY_TEXTS[each], reserved_lengths[each]);
  if (reserved) rb_raise(rb_eArgError, "the label key %+" PRIsVALUE " is reserved for the profiler", key);
}

static int set_label(VALUE key_object, VALUE value, VALUE argument) {
  draft *self = (draft *)argument;
  VALUE key = text_of(key_object);
  check_key(key);
  long at = CONTEXT_FIRST_LABEL;
  while (at < self->count && !same_text(self->fields[at], RSTRING_PTR(key), RSTRING_LEN(key))) at += 2;
  if (at == CONTEXT_FIRST_LABEL + (2 * CONTEXT_LABEL_LIMIT)) {
    rb_raise(rb_eArgError, "at most %d labels can be in force at once", CONTEXT_LABEL_LIMIT);
  }
  self->fields[at + 1] = text_of(value);
  self->fields[at] = key;
  if (at == self->count) self->count += 2;
  return ST_CONTINUE;
}

static VALUE yield_nothing(RB_UNUSED_VAR(VALUE unused)) { return rb_yield_values(0); }

// Not inlined, so that the draft is off the machine stack while the block runs.
__attribute__((noinline)) static void enter_labels(VALUE outer, VALUE labels) {
  draft inner;
  copy(&inner, outer);
  rb_hash_foreach(labels, set_label, (VALUE)&inner);
  put_in_force(&inner);
}

static VALUE with_labels(int count, VALUE *arguments, RB_UNUSED_VAR(VALUE self)) {
  rb_check_arity(count, 0, 1);
  if (!rb_block_given_p()) rb_raise(rb_eArgError, "with_labels needs a block");
  if (count == 1 && !RB_TYPE_P(arguments[0], T_HASH)) rb_raise(rb_eArgError, "with_labels needs a Hash of labels");
  VALUE outer = labels_of(rb_thread_current());
  if (count == 1) enter_labels(outer, arguments[0]);
  return rb_ensure(yield_nothing, Qnil, restore, outer);
}

static void mark_trace(void *data) {
  rb_gc_mark(((trace *)data)->endpoint);
  rb_gc_mark(((trace *)data)->named_by);
}

static const rb_data_type_t trace_type = {
    .wrap_struct_name = "Profiler::Trace",
    .function = {.dmark = mark_trace, .dfree = RUBY_TYPED_DEFAULT_FREE},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static trace *trace_of(VALUE object) { return rb_check_typeddata(object, &trace_type); }

static uint64_t span_id_of(VALUE id, const char *name) {
  if (RB_FIXNUM_P(id) && FIX2LONG(id) >= 0) return FIX2LONG(id);
  if (RB_TYPE_P(id, T_BIGNUM) && RBIGNUM_POSITIVE_P(id) && rb_absint_size(id, NULL) <= 8) return rb_big2ull(id);
  rb_raise(rb_eArgError, "%s must be an Integer from 0 to 2**64 - 1, not %+" PRIsVALUE, name, id);
}

static VALUE trace_set_endpoint(VALUE self, VALUE endpoint) {
  VALUE text = NIL_P(endpoint) ? Qnil : text_of(endpoint);
  for (VALUE object = self; !NIL_P(object); object = trace_of(object)->named_by) {
    RB_OBJ_WRITE(object, &trace_of(object)->endpoint, text);
    listener.on_endpoint(trace_of(object)->owner, text);
  }
  return endpoint;
}

static VALUE trace_endpoint(VALUE self) { return trace_of(self)->endpoint; }
static VALUE trace_root_span_id(VALUE self) { return ULL2NUM(trace_of(self)->owner.root_span_id); }
static VALUE trace_span_id(VALUE self) { return ULL2NUM(trace_of(self)->span_id); }

// What is left out comes from the enclosing trace. The endpoint is shared with it too, unless this trace has a root
// span of another request, or an endpoint of its own and no root span to share it through.
static VALUE new_trace(VALUE outer_object, VALUE root_span_id, VALUE span_id, VALUE endpoint) {
  trace outer = NIL_P(outer_object) ? (trace){.endpoint = Qnil} : *trace_of(outer_object);
  uint64_t root = NIL_P(root_span_id) ? outer.owner.root_span_id : span_id_of(root_span_id, "root_span_id");
  uint64_t span = NIL_P(span_id) ? outer.span_id : span_id_of(span_id, "span_id");
  bool shares = !NIL_P(outer_object) && (outer.owner.root_span_id ? outer.owner.root_span_id == root : NIL_P(endpoint));

  trace *inner = NULL;
  VALUE object = TypedData_Make_Struct(trace_class, trace, &trace_type, inner);
  inner->owner.root_span_id = root;
  if (root == 0) inner->owner.serial = shares ? outer.owner.serial : ++last_serial;
  inner->span_id = span;
  RB_OBJ_WRITE(object, &inner->named_by, shares ? outer_object : Qnil);
  RB_OBJ_WRITE(object, &inner->endpoint, shares ? outer.endpoint : Qnil);
  if (!NIL_P(endpoint)) trace_set_endpoint(object, endpoint);
  return object;
}

static VALUE current_trace(RB_UNUSED_VAR(VALUE self)) {
  VALUE context = labels_of(rb_thread_current());
  return NIL_P(context) ? Qnil : RARRAY_AREF(context, CONTEXT_TRACE);
}

__attribute__((noinline)) static VALUE use_trace(VALUE self, VALUE object) {
  if (!NIL_P(object)) trace_of(object);
  draft inner;
  copy(&inner, labels_of(rb_thread_current()));
  inner.fields[CONTEXT_TRACE] = object;
  put_in_force(&inner);
  return self;
}

static VALUE enter_trace(VALUE self, VALUE root_span_id, VALUE span_id) {
  VALUE outer = current_trace(self);
  use_trace(self, new_trace(outer, root_span_id, span_id, Qnil));
  return outer;
}

static VALUE with_trace(VALUE self, VALUE root_span_id, VALUE span_id, VALUE endpoint) {
  if (!rb_block_given_p()) rb_raise(rb_eArgError, "with_trace needs a block");
  VALUE outer = labels_of(rb_thread_current());
  VALUE object = new_trace(current_trace(self), root_span_id, span_id, endpoint);
  use_trace(self, object);
  return rb_ensure(rb_yield, object, restore, outer);
}

static void define_names(VALUE profiler) {
#define DEFINE_CONSTANT(name, text) rb_define_const(names, #name, rb_obj_freeze(rb_utf8_str_new_cstr(text)));
  VALUE names = rb_define_module_under(profiler, "Labels");
  LABEL_KEYS(DEFINE_CONSTANT)
  names = rb_define_module_under(profiler, "States");
  THREAD_STATES(DEFINE_CONSTANT)
  for (label_key each = 0; each < KEY_RESERVED_COUNT; each++) reserved_lengths[each] = strlen(LABEL_KEY_TEXTS[each]);
}

void labels_define(VALUE profiler, VALUE native, labels_listener to_tell) {
  define_names(profiler);
  rb_ext_ractor_safe(true);
  listener = to_tell;
  context_key = rb_intern("__profiler_context__");
  context_class = rb_define_class_under(native, "Labels", rb_cArray);

  trace_class = rb_define_class_under(profiler, "Trace", rb_cObject);
  rb_undef_alloc_func(trace_class);
  rb_define_method(trace_class, "endpoint", trace_endpoint, 0);
  rb_define_method(trace_class, "endpoint=", trace_set_endpoint, 1);
  rb_define_method(trace_class, "root_span_id", trace_root_span_id, 0);
  rb_define_method(trace_class, "span_id", trace_span_id, 0);

  rb_define_singleton_method(profiler, "with_labels", with_labels, -1);
  VALUE context = rb_define_module_under(profiler, "Context");
  rb_define_singleton_method(context, "with_trace", with_trace, 3);
  rb_define_singleton_method(context, "current_trace", current_trace, 0);
  rb_define_singleton_method(context, "enter_trace", enter_trace, 2);
  rb_define_singleton_method(context, "restore", use_trace, 1);
  rb_ext_ractor_safe(false);
}
