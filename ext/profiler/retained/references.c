#include "retained/references.h"

#include <dlfcn.h>
#include <ruby/debug.h>

#include "retained/heap_layout.h"
#include "retained/objspace.h"

typedef struct {
  VALUE object;
  edge_visitor *visit;
  void *data;
  bool is_block; // a Proc that was written in Ruby
} listing;

static ID members_id;
static VALUE (*code_of_proc)(VALUE proc, int *is_proc);

void references_init(void) {
  members_id = rb_intern("__members__");
  code_of_proc = (VALUE(*)(VALUE, int *))dlsym(RTLD_DEFAULT, "rb_proc_get_iseq");
}

static VALUE code_of(VALUE object) {
  return RB_TYPE_P(object, T_DATA) && code_of_proc && RTEST(rb_obj_is_proc(object)) ? code_of_proc(object, NULL) : 0;
}

VALUE references_proc_file(VALUE object, int32_t *line) {
  VALUE code = code_of(object);
  VALUE first_line = code ? rb_profile_frame_first_lineno(code) : Qnil;
  VALUE file = RB_FIXNUM_P(first_line) ? rb_profile_frame_path(code) : Qnil;
  if (!NIL_P(file)) *line = (int32_t)FIX2LONG(first_line);
  return file;
}

// The VM keeps some fields of its own among the instance variables, under names without an @.
static int visit_variable(ID name, VALUE value, st_data_t data) {
  const listing *self = (const listing *)data;
  if (!RB_SPECIAL_CONST_P(value) && (rb_is_instance_id(name) || rb_is_class_id(name))) {
    self->visit(self->data, value, edge_named(EDGE_VARIABLE, name));
  }
  return ST_CONTINUE;
}

static int visit_pair(VALUE key, VALUE value, VALUE data) {
  const listing *self = (const listing *)data;
  self->visit(self->data, value, (edge){EDGE_VALUE, 0});
  self->visit(self->data, key, (edge){EDGE_KEY, 0});
  return ST_CONTINUE;
}

// Unlike rb_sym2id, rb_check_id does not create an ID, which would keep a dynamic Symbol alive forever.
static int visit_stored(VALUE key, VALUE value, VALUE data) {
  const listing *self = (const listing *)data;
  if (RB_SYMBOL_P(key)) self->visit(self->data, value, edge_named(EDGE_FIBER_STORAGE, rb_check_id(&key)));
  return ST_CONTINUE;
}

// rb_struct_members would raise for a class that has no list, and would write the list into a subclass.
static VALUE members_of(VALUE object) {
  for (VALUE klass = rb_obj_class(object); RTEST(klass) && klass != rb_cRange; klass = rb_class_superclass(klass)) {
    VALUE members = rb_attr_get(klass, members_id);
    if (RB_TYPE_P(members, T_ARRAY)) return members;
  }
  return Qnil;
}

static void each_member(const listing *self) {
  VALUE members = members_of(self->object);
  long count = NIL_P(members) ? 0 : RSTRUCT_LEN(self->object);
  for (long at = 0; at < count && at < RARRAY_LEN(members); at++) {
    VALUE name = RARRAY_AREF(members, at);
    ID id = RB_SYMBOL_P(name) ? rb_check_id(&name) : 0;
    self->visit(self->data, rb_struct_aref(self->object, LONG2FIX(at)), edge_named(EDGE_VARIABLE, id));
  }
}

static void each_fiber_local(listing *self) {
  heap_layout_each_fiber_local(self->object, self->visit, self->data);
  VALUE storage = heap_layout_fiber_storage(self->object);
  if (!NIL_P(storage)) rb_hash_stlike_foreach(storage, visit_stored, (VALUE)self);
}

static void visit_marked(VALUE target, void *data) {
  const listing *self = data;
  enum ruby_value_type type = RB_BUILTIN_TYPE(self->object);
  edge_kind kind = EDGE_UNNAMED;
  if (type != T_IMEMO && target == RBASIC_CLASS(self->object)) {
    kind = EDGE_CLASS;
  } else if (type == T_STRING || type == T_ARRAY) {
    kind = EDGE_PART; // This is a shared buffer, since all its other references were already visited by name.
  } else if (self->is_block && !RB_TYPE_P(target, T_IMEMO) && !RTEST(rb_obj_is_proc(target))) {
    kind = EDGE_SELF;
  }
  self->visit(self->data, target, (edge){kind, 0});
}

void references_each(VALUE object, edge_visitor *visit, void *data) {
  rb_objspace_reachable_objects_from(object, visit_marked, &(listing){object, visit, data, code_of(object) != 0});
}

void references_each_named(VALUE object, edge_visitor *visit, void *data) {
  listing self = {object, visit, data, false};
  enum ruby_value_type type = RB_BUILTIN_TYPE(object);
  for (long at = 0; type == T_ARRAY && at < RARRAY_LEN(object); at++) {
    visit(data, RARRAY_AREF(object, at), (edge){EDGE_ITEM, 0});
  }
  if (rb_objspace_internal_object_p(object)) {
    heap_layout_each_captured_local(object, visit, data);
    return;
  }
  rb_ivar_foreach(object, visit_variable, (st_data_t)&self);
  if (type == T_HASH) {
    rb_hash_stlike_foreach(object, visit_pair, (VALUE)&self);
  } else if (type == T_STRUCT) {
    each_member(&self);
  } else if (type == T_DATA && RTEST(rb_obj_is_fiber(object))) {
    each_fiber_local(&self);
  } else if (objspace_is_module(object) && !heap_layout_each_constant(object, visit, data)) {
    references_each(object, visit, data); // The constants are among these.
  }
}
