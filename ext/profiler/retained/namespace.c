#include "retained/namespace.h"

#include <stdlib.h>
#include <string.h>

#include "retained/objspace.h"
#include "retained/references.h"

typedef struct {
  namespace *found;
  address_set *seen;
  module_variable next; // with its module filled in
  bool failed;
} reading;

static void add_module(reading *self, VALUE module) {
  if (address_set_add(self->seen, module))
    self->failed |= !buffer_append(&self->found->modules, &module, sizeof module);
}

static void note_variable(void *data, VALUE value, edge how) {
  reading *self = data;
  if (RB_SPECIAL_CONST_P(value) || how.kind == EDGE_CLASS || rb_objspace_internal_object_p(value)) return;
  if (objspace_is_module(value) && (!how.name || rb_is_const_id(how.name))) {
    add_module(self, value);
    return;
  }
  self->next.how = how;
  self->next.value = value;
  self->failed |= !buffer_append(&self->found->variables, &self->next, sizeof self->next);
}

static bool is_in_profiler(VALUE name) {
  static const char outermost[] = "Profiler";
  long length = sizeof outermost - 1;
  if (NIL_P(name) || RSTRING_LEN(name) < length || memcmp(RSTRING_PTR(name), outermost, length) != 0) return false;
  return RSTRING_LEN(name) == length || RSTRING_PTR(name)[length] == ':';
}

static void read_module(reading *self, VALUE module) {
  VALUE name = rb_mod_name(module);
  self->next = (module_variable){.module = module, .module_name = name, .is_profilers = is_in_profiler(name)};
  references_each_named(module, note_variable, self);
  // A singleton class that Ruby still counts as internal has never been opened, so it has no variables.
  VALUE singleton = RBASIC_CLASS(module);
  if (!RB_FL_TEST(singleton, RUBY_FL_SINGLETON) || rb_objspace_internal_object_p(singleton)) return;
  self->next.in_singleton = true;
  references_each_named(singleton, note_variable, self);
}

// Anything but a String comes last.
static int compare_text(VALUE left, VALUE right) {
  if (left == right) return 0;
  if (!RB_TYPE_P(left, T_STRING) || !RB_TYPE_P(right, T_STRING)) return RB_TYPE_P(left, T_STRING) ? -1 : 1;
  long shorter = RSTRING_LEN(left) < RSTRING_LEN(right) ? RSTRING_LEN(left) : RSTRING_LEN(right);
  int order = memcmp(RSTRING_PTR(left), RSTRING_PTR(right), (size_t)shorter);
  return order ? order : (RSTRING_LEN(left) > shorter) - (RSTRING_LEN(right) > shorter);
}

static int compare_variables(const void *left_variable, const void *right_variable) {
  const module_variable *left = left_variable;
  const module_variable *right = right_variable;
  int order = compare_text(left->module_name, right->module_name);
  return order ? order : compare_text(left->name, right->name);
}

bool namespace_read(namespace *self, address_set *seen) {
  reading state = {.found = self, .seen = seen};
  add_module(&state, rb_cObject);
  for (size_t at = 0; at < self->modules.length / sizeof(VALUE) && !state.failed; at++) {
    read_module(&state, ((const VALUE *)self->modules.bytes)[at]);
  }
  module_variable *variables = (module_variable *)self->variables.bytes;
  size_t count = self->variables.length / sizeof *variables;
  for (size_t at = 0; at < count; at++) {
    variables[at].name = variables[at].how.name ? rb_id2str(variables[at].how.name) : Qnil;
  }
  if (count > 0) qsort(variables, count, sizeof *variables, compare_variables);
  return !state.failed;
}

void namespace_clear(namespace *self) {
  buffer_clear(&self->modules);
  buffer_clear(&self->variables);
}
