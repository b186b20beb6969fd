#include "platform/objects.h"

#include <dlfcn.h>
#include <ruby/ractor.h>
#include <ruby/version.h>

#include "platform/vm.h"

// Static symbols, which the GC neither frees nor moves.
static VALUE allocated_symbol, marked_symbol, majors_symbol, major_by_symbol;
static VALUE state_symbol, marking_symbol, sweeping_symbol, none_symbol;
static ID marked_id, uncollectible_id;

// Ruby exports these functions for the objspace library: `read_flags` before 4.0, and `read_properties` since. A list
// of properties ends with an entry that has no name.
typedef struct {
  ID name;
  VALUE value;
} object_property;
static size_t (*read_flags)(VALUE object, ID *names, size_t limit);
static const object_property *(*read_properties)(VALUE object);
// Ruby exports this since 3.2. Before that, all slots had the same size.
static size_t (*read_slot_size)(VALUE object);
enum { FIXED_SLOT_BYTES = 5 * sizeof(VALUE) };

void objects_init(void) {
  allocated_symbol = ID2SYM(rb_intern("total_allocated_objects"));
  marked_symbol = ID2SYM(rb_intern("heap_marked_slots"));
  majors_symbol = ID2SYM(rb_intern("major_gc_count"));
  major_by_symbol = ID2SYM(rb_intern("major_by"));
  state_symbol = ID2SYM(rb_intern("state"));
  marking_symbol = ID2SYM(rb_intern("marking"));
  sweeping_symbol = ID2SYM(rb_intern("sweeping"));
  none_symbol = ID2SYM(rb_intern("none"));
  marked_id = rb_intern("marked");
  uncollectible_id = rb_intern("uncollectible");
  read_flags = (size_t(*)(VALUE, ID *, size_t))dlsym(RTLD_DEFAULT, "rb_obj_gc_flags");
  read_properties = (const object_property *(*)(VALUE))dlsym(RTLD_DEFAULT, "rb_gc_object_metadata");
  read_slot_size = (size_t(*)(VALUE))dlsym(RTLD_DEFAULT, "rb_gc_obj_slot_size");
  // The first call of each of these allocates symbols, which must not happen in a hook.
  objects_fate_of(rb_cObject);
  objects_allocated();
  objects_collections_decided();
}

gc_phase objects_gc_phase(void) {
  if (!rb_during_gc()) return GC_NONE;
  return rb_gc_latest_gc_info(state_symbol) == sweeping_symbol ? GC_SWEEPING : GC_MARKING;
}

bool objects_collection_is_major(void) { return !NIL_P(rb_gc_latest_gc_info(major_by_symbol)); }

uint64_t objects_allocated(void) { return rb_gc_stat(allocated_symbol); }
uint64_t objects_marked(void) { return rb_gc_stat(marked_symbol); }
uint64_t objects_major_collections(void) { return rb_gc_stat(majors_symbol); }

static object_fate with_flag(object_fate known, ID flag) {
  if (flag == uncollectible_id) return FATE_OLD;
  return flag == marked_id && known == FATE_DEAD ? FATE_YOUNG : known;
}

object_fate objects_fate_of(VALUE object) {
  enum { FLAG_LIMIT = 16 };
  object_fate fate = FATE_DEAD;
  if (read_properties) {
    for (const object_property *each = read_properties(object); each->name; each++) fate = with_flag(fate, each->name);
  } else if (read_flags) {
    ID flags[FLAG_LIMIT];
    for (size_t left = read_flags(object, flags, FLAG_LIMIT); left > 0; left--) fate = with_flag(fate, flags[left - 1]);
  }
  return fate;
}

uint32_t objects_collections_begun(void) { return (uint32_t)rb_gc_count(); }

uint32_t objects_collections_decided(void) {
  return objects_collections_begun() - (rb_gc_latest_gc_info(state_symbol) == marking_symbol);
}

uint32_t objects_collections_swept(void) {
  return objects_collections_begun() - (rb_gc_latest_gc_info(state_symbol) != none_symbol);
}

VALUE objects_class_of_new(VALUE object) {
  enum ruby_value_type type = RB_BUILTIN_TYPE(object);
  if (type == T_CLASS) return rb_cClass;
  // These types store something else in the class field.
  if (type == T_IMEMO || type == T_ICLASS || type == T_NODE) return INT2FIX(type);
  VALUE klass = RBASIC_CLASS(object);
  if (RB_TYPE_P(klass, T_CLASS)) klass = rb_class_real(klass);
  return RB_TYPE_P(klass, T_CLASS) ? klass : INT2FIX(type);
}

const char *objects_internal_name(VALUE type) {
  static const char *const names[T_MASK + 1] = {[T_IMEMO] = "(internal T_IMEMO)",   [T_ICLASS] = "(internal T_ICLASS)",
                                                [T_ARRAY] = "(internal T_ARRAY)",   [T_HASH] = "(internal T_HASH)",
                                                [T_STRING] = "(internal T_STRING)", [T_DATA] = "(internal T_DATA)",
                                                [T_OBJECT] = "(internal T_OBJECT)", [T_NONE] = "(malloc)"};
  return names[FIX2INT(type)] ? names[FIX2INT(type)] : "(internal)";
}

bool objects_have_one_ractor(void) { return vm_ask(rb_cRactor, "count") == INT2FIX(1); }

// Ruby exports this for the objspace library. We need it because ObjectSpace.each_object skips most objects once there
// is a second Ractor.
extern void rb_objspace_each_objects(int (*callback)(void *start, void *end, size_t stride, void *data), void *data)
    __attribute__((visibility("default")));

typedef struct {
  const rb_data_type_t *type;
  VALUE found;
} heap_search;

static int search_page(void *start, void *end, size_t stride, void *data) {
  const heap_search *search = data;
  for (VALUE object = (VALUE)start; object < (VALUE)end; object += stride) {
    if (rb_typeddata_is_kind_of(object, search->type) && RBASIC_CLASS(object)) rb_ary_push(search->found, object);
  }
  return 0;
}

VALUE objects_like(VALUE example) {
  heap_search search = {.type = RTYPEDDATA_TYPE(example), .found = rb_obj_hide(rb_ary_new())};
  // Disabling the GC makes it finish the collection in progress, so the search finds no dead but unswept objects.
  if (rb_gc_latest_gc_info(state_symbol) != none_symbol && !RTEST(rb_gc_disable())) rb_gc_enable();
  rb_objspace_each_objects(search_page, &search);
  return search.found;
}

int64_t objects_slot_bytes(VALUE object) { return read_slot_size ? (int64_t)read_slot_size(object) : FIXED_SLOT_BYTES; }
