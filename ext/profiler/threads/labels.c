#include "threads/labels.h"

#include <string.h>

#include "platform/vm.h"
#include "platform/vm_fibers.h"
#include "store/label_names.h"

struct labels_listener labels_listener;

static ID context_key;
static VALUE context_class;
static VALUE statement_key;
static _Atomic bool ever_used; // until then, a fiber switch need not look for labels
static _Atomic int64_t fiber_count;
static size_t reserved_lengths[KEY_RESERVED_COUNT];

VALUE labels_checked(VALUE context) {
  return RB_TYPE_P(context, T_ARRAY) && RBASIC_CLASS(context) == context_class ? context : Qnil;
}

static VALUE own_context(void) { return labels_checked(rb_thread_local_aref(rb_thread_current(), context_key)); }

int64_t labels_fiber_count(void) { return fiber_count; }

VALUE labels_of_fiber(vm_fiber fiber) {
  VALUE context = Qnil;
  for (int steps = 0; ever_used && fiber && NIL_P(context) && steps <= RESUMER_LIMIT; steps++) {
    context = labels_checked(vm_fiber_local(fiber, context_key));
    fiber = vm_fiber_resumer(fiber);
  }
  return context;
}

VALUE labels_peek(vm_fiber fiber, VALUE expected) {
  for (int steps = 0; ever_used && fiber && steps <= RESUMER_LIMIT; steps++, fiber = vm_fiber_resumer(fiber)) {
    VALUE found = vm_fiber_peek_local(fiber, context_key);
    if (!NIL_P(found)) return found == Qundef ? expected : found;
  }
  return Qnil;
}

static VALUE or_resumers(VALUE context, VALUE thread) {
  if (!NIL_P(context) || !vm_fibers_are_read()) return context;
  return labels_of_fiber(vm_fiber_resumer(vm_fiber_of(vm_thread_of(thread))));
}

VALUE labels_of(VALUE thread) {
  return ever_used ? or_resumers(labels_checked(rb_thread_local_aref(thread, context_key)), thread) : Qnil;
}

VALUE labels_restore(VALUE context) {
  if (!ever_used) ever_used = true;
  int change = NIL_P(own_context()) - NIL_P(context);
  if (change) fiber_count += change;
  labels_listener.on_change(or_resumers(context, rb_thread_current()));
  return rb_thread_local_aset(rb_thread_current(), context_key, context);
}

enum { DRAFT_FIELDS = CONTEXT_FIRST_LABEL + (2 * CONTEXT_LABEL_LIMIT) };

// A context that is being built. It lives on the machine stack, where the GC finds its objects.
typedef struct {
  VALUE fields[DRAFT_FIELDS];
  long count;
} draft;

static void copy(draft *self, VALUE context) {
  self->fields[CONTEXT_TRACE] = Qnil;
  self->count = NIL_P(context) ? CONTEXT_FIRST_LABEL : RARRAY_LEN(context);
  for (long at = 0; !NIL_P(context) && at < self->count; at++) self->fields[at] = RARRAY_AREF(context, at);
}

static void put_in_force(const draft *self) {
  if (self->count == CONTEXT_FIRST_LABEL && NIL_P(self->fields[CONTEXT_TRACE])) {
    labels_restore(Qnil);
    return;
  }
  VALUE context = rb_obj_reveal(rb_obj_hide(rb_ary_new_from_values(self->count, self->fields)), context_class);
  RB_OBJ_FREEZE(context);
  labels_restore(context);
}

VALUE labels_text_of(VALUE object) {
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
  VALUE key = labels_text_of(key_object);
  check_key(key);
  long at = CONTEXT_FIRST_LABEL;
  while (at < self->count && !same_text(self->fields[at], RSTRING_PTR(key), RSTRING_LEN(key))) at += 2;
  if (at == DRAFT_FIELDS) {
    rb_raise(rb_eArgError, "at most %d labels can be in force at once", CONTEXT_LABEL_LIMIT);
  }
  self->fields[at + 1] = labels_text_of(value);
  self->fields[at] = key;
  if (at == self->count) self->count += 2;
  return ST_CONTINUE;
}

static VALUE yield_nothing(RB_UNUSED_VAR(VALUE unused)) { return rb_yield_values(0); }

// It is not inlined, so that the draft does not take up machine stack while the block runs.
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
  VALUE outer = own_context();
  if (count == 1) enter_labels(outer, arguments[0]);
  return rb_ensure(yield_nothing, Qnil, labels_restore, outer);
}

VALUE labels_current_trace(void) {
  VALUE context = own_context();
  return NIL_P(context) ? Qnil : RARRAY_AREF(context, CONTEXT_TRACE);
}

__attribute__((noinline)) VALUE labels_use_trace(VALUE object) {
  VALUE outer = own_context();
  draft inner;
  copy(&inner, outer);
  inner.fields[CONTEXT_TRACE] = object;
  put_in_force(&inner);
  return outer;
}

static VALUE count_query(RB_UNUSED_VAR(VALUE self), VALUE statement) {
  labels_listener.on_query(labels_text_of(statement));
  return Qnil;
}

// The program did not ask for this label, so at the limit it is left out instead of raising.
static VALUE enter_query(VALUE self, VALUE statement) {
  VALUE outer = own_context();
  draft inner;
  copy(&inner, or_resumers(outer, rb_thread_current()));
  count_query(self, statement);
  if (inner.count < DRAFT_FIELDS) set_label(statement_key, statement, (VALUE)&inner);
  put_in_force(&inner);
  return outer;
}

static VALUE leave_query(RB_UNUSED_VAR(VALUE self), VALUE outer) {
  labels_restore(labels_checked(outer));
  return Qnil;
}

static void define_names(VALUE profiler) {
#define DEFINE_CONSTANT(name, text) rb_define_const(names, #name, rb_obj_freeze(rb_utf8_str_new_cstr(text)));
  VALUE names = rb_define_module_under(profiler, "Labels");
  LABEL_KEYS(DEFINE_CONSTANT)
  names = rb_define_module_under(profiler, "States");
  THREAD_STATES(DEFINE_CONSTANT)
  for (label_key each = 0; each < KEY_RESERVED_COUNT; each++) reserved_lengths[each] = strlen(LABEL_KEY_TEXTS[each]);
}

void labels_define(VALUE profiler, VALUE native) {
  define_names(profiler);
  rb_ext_ractor_safe(true);
  context_key = rb_intern("__profiler_context__");
  context_class = rb_define_class_under(native, "Labels", rb_cArray);
  rb_global_variable(&statement_key);
  statement_key = rb_obj_freeze(rb_utf8_str_new_cstr(LABEL_KEY_TEXTS[KEY_STATEMENT]));

  rb_define_singleton_method(profiler, "with_labels", with_labels, -1);
  VALUE context = rb_define_module_under(profiler, "Context");
  rb_define_singleton_method(context, "count_query", count_query, 1);
  rb_define_singleton_method(context, "enter_query", enter_query, 1);
  rb_define_singleton_method(context, "leave_query", leave_query, 1);
  rb_ext_ractor_safe(false);
}
