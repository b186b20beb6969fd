#include "retained/finalizers.h"

#include <ruby/version.h>

#include "base/table.h"
#include "retained/objspace.h"

typedef struct {
  table ids; // of the objects that have a finalizer
  bool failed;
  edge_visitor *visit;
  void *data;
} search;

enum { LISTS_HAVE_IDS = RUBY_API_VERSION_MAJOR >= 4 };

static bool has_finalizer(VALUE object) {
  return RB_FL_TEST_RAW(object, RUBY_FL_FINALIZE) && !rb_objspace_internal_object_p(object);
}

// Since Ruby 4.0, defining a finalizer assigns the object an id, so `rb_obj_id` has no side effect here.
static int note_objects(void *start, void *end, size_t stride, void *data) {
  search *self = data;
  for (VALUE object = (VALUE)start; object < (VALUE)end; object += stride) {
    if (!has_finalizer(object)) continue;
    self->failed |= table_intern(&self->ids, &(uint64_t){LISTS_HAVE_IDS ? rb_obj_id(object) : 0}) == TABLE_NONE;
  }
  return 0;
}

static void check_local(VALUE target, void *found) { *(bool *)found |= has_finalizer(target); }

static void check_self_and_locals(VALUE target, void *found) {
  check_local(target, found);
  if (RB_TYPE_P(target, T_IMEMO)) rb_objspace_reachable_objects_from(target, check_local, found);
}

// A list whose finalizers have run is garbage, and must not match. Since Ruby 4.0 a list begins with its object's id.
// On 3.4 nothing links a list to its object, so we match only a block that captures an object with a finalizer.
static bool is_live_list(const search *self, VALUE list) {
  VALUE first = RARRAY_AREF(list, 0);
  if (LISTS_HAVE_IDS) {
    return RARRAY_LEN(list) > 1 && !RB_SPECIAL_CONST_P(RARRAY_AREF(list, 1)) &&
           table_find(&self->ids, &(uint64_t){first}) != TABLE_NONE;
  }
  bool found = false;
  if (RTEST(rb_obj_is_proc(first))) rb_objspace_reachable_objects_from(first, check_self_and_locals, &found);
  return found;
}

static int visit_lists(void *start, void *end, size_t stride, void *data) {
  const search *self = data;
  for (VALUE object = (VALUE)start; object < (VALUE)end; object += stride) {
    bool is_hidden_array = RB_BUILTIN_TYPE(object) == T_ARRAY && !RBASIC_CLASS(object) && RARRAY_LEN(object) > 0;
    if (is_hidden_array && is_live_list(self, object)) self->visit(self->data, object, (edge){0});
  }
  return 0;
}

bool finalizers_each(edge_visitor *visit, void *data) {
  if (RUBY_API_VERSION_CODE < 30400) return true;
  search self = {.visit = visit, .data = data};
  table_init(&self.ids, sizeof(uint64_t), sizeof(uint64_t), UINT32_MAX);
  rb_objspace_each_objects(note_objects, &self);
  if (self.ids.count > 0) rb_objspace_each_objects(visit_lists, &self);
  table_clear(&self.ids);
  return !self.failed;
}
