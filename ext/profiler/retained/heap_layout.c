#include "retained/heap_layout.h"

#include "platform/peek.h"
#include "platform/vm.h"
#include "retained/objspace.h"

enum { INTERNAL_TYPE_MASK = 0xf, TYPE_ENVIRONMENT = 0, TYPE_SCOPE = 1, TYPE_METHOD = 6, TYPE_CODE = 7 };
enum { CONSTANT_VALUE = 1, CODE_BODY = 2, ID_SCOPE_BITS = 4 };
// How far the survey looks into the body of an instruction sequence, and into a Fiber's struct.
enum { BODY_WORDS = 40, FIBER_WORDS = 128, STORAGE_DISTANCE = 4 };
// An environment has this many words between its locals and the one that `end` points to.
enum { ENVIRONMENT_LINKS = 2 };

typedef struct {
  VALUE flags;
  VALUE code; // 0 in the environment of a C method
  const VALUE *end;
  const VALUE *locals;
} environment;

typedef struct {
  uint32_t serial; // 0 in an empty slot
  uint32_t collision;
  VALUE value;
} id_slot;

typedef struct {
  int capacity;
  int count;
  int used;
  const id_slot *slots;
} id_table;

// The results of the survey. A field stays 0 if its layout could not be confirmed.
static struct {
  bool constants;
  bool internal_types;
  int local_names;   // an offset in an instruction sequence's body, in words
  int local_count;   // an offset in the same body, in 32-bit units
  int fiber_locals;  // an offset in the Fiber's struct, in words
  int fiber_storage; // an offset in the Fiber's struct, in words
} found;

static inline uintptr_t word_of(uintptr_t base, int index) { return ((const uintptr_t *)base)[index]; }

static inline int type_of(VALUE object) {
  if (!RB_TYPE_P(object, T_IMEMO)) return -1;
  return (int)((RBASIC(object)->flags >> RUBY_FL_USHIFT) & INTERNAL_TYPE_MASK);
}

uint32_t heap_layout_serial_of(ID name) { return (uint32_t)(name >> ID_SCOPE_BITS); }

bool heap_layout_is_code(VALUE internal) {
  int type = found.internal_types ? type_of(internal) : -1;
  return type == TYPE_CODE || type == TYPE_METHOD || type == TYPE_SCOPE;
}

typedef struct {
  edge_visitor *visit;
  void *data;
} visitor;

static int visit_constant(st_data_t name, st_data_t entry, st_data_t data) {
  const visitor *each = (const visitor *)data;
  each->visit(each->data, word_of(entry, CONSTANT_VALUE), edge_named(EDGE_VARIABLE, name));
  return ST_CONTINUE;
}

bool heap_layout_each_constant(VALUE module, edge_visitor *visit, void *data) {
  if (!found.constants) return false;
  st_table *constants = rb_mod_const_at(module, NULL);
  st_foreach(constants, visit_constant, (st_data_t) & (visitor){visit, data});
  st_free_table(constants);
  return true;
}

static long local_count_of(const environment *captured) { return captured->end - captured->locals - ENVIRONMENT_LINKS; }

void heap_layout_each_captured_local(VALUE internal, edge_visitor *visit, void *data) {
  if (!found.local_names || type_of(internal) != TYPE_ENVIRONMENT) return;
  const environment *captured = (const environment *)internal;
  if (!captured->end || type_of(captured->code) != TYPE_CODE) return;
  uintptr_t body = word_of(captured->code, CODE_BODY);
  // Proc#binding can attach a different instruction sequence to an environment, and its names would then be wrong.
  if (!body || ((const uint32_t *)body)[found.local_count] != local_count_of(captured)) return;
  const ID *names = (const ID *)word_of(body, found.local_names);
  for (long at = 0; at < local_count_of(captured); at++) {
    if (rb_is_local_id(names[at])) visit(data, captured->locals[at], edge_named(EDGE_VARIABLE, names[at]));
  }
}

static uintptr_t fiber_word(VALUE fiber, int index) {
  uintptr_t state = index ? (uintptr_t)RTYPEDDATA_DATA(fiber) : 0;
  return state ? word_of(state, index) : 0;
}

void heap_layout_each_fiber_local(VALUE fiber, edge_visitor *visit, void *data) {
  const id_table *locals = (const id_table *)fiber_word(fiber, found.fiber_locals);
  for (int at = 0; locals && at < locals->capacity; at++) {
    const id_slot *slot = &locals->slots[at];
    if (slot->serial) visit(data, slot->value, (edge){EDGE_FIBER_LOCAL, slot->serial});
  }
}

VALUE heap_layout_fiber_storage(VALUE fiber) {
  VALUE storage = fiber_word(fiber, found.fiber_storage);
  return RB_TYPE_P(storage, T_HASH) ? storage : Qnil;
}

static bool survey_constants(void) {
  st_table *constants = rb_mod_const_at(rb_cObject, NULL);
  st_data_t entry = 0;
  bool agrees = st_lookup(constants, rb_intern("Kernel"), &entry) && word_of(entry, CONSTANT_VALUE) == rb_mKernel;
  st_free_table(constants);
  return agrees;
}

typedef struct {
  VALUE environment;
  VALUE code;
} closure_parts;

static void note_closure_part(VALUE target, void *data) {
  closure_parts *parts = data;
  if (type_of(target) == TYPE_ENVIRONMENT) parts->environment = target;
  if (type_of(target) == TYPE_CODE) parts->code = target;
}

// Returns true if the body's word at `index` points to the names of the locals. Each local holds its own name.
static bool has_names_at(const environment *captured, int index) {
  uintptr_t names = peek_word(peek_word(captured->code, CODE_BODY), index);
  for (int at = 0; at < local_count_of(captured); at++) {
    VALUE local = peek_word((uintptr_t)captured->locals, at);
    if (!RB_STATIC_SYM_P(local) || peek_word(names, at) != rb_sym2id(local)) return false;
  }
  return local_count_of(captured) > 0;
}

static bool has_count_at(const environment *captured, int index) {
  uint32_t halves[2];
  uintptr_t word = peek_word(captured->code, CODE_BODY) + (index / 2 * sizeof halves);
  return peek(word, halves, sizeof halves) && halves[index % 2] == local_count_of(captured);
}

// Returns the index at which both environments pass the test, or 0 unless there is exactly one.
static int only_index(const environment *const *both, int limit, bool (*passes)(const environment *, int)) {
  int matches = 0;
  int last = 0;
  for (int index = 1; index < limit; index++) {
    if (!passes(both[0], index) || !passes(both[1], index)) continue;
    matches++;
    last = index;
  }
  return matches == 1 ? last : 0;
}

static void survey_closures(VALUE closures) {
  const environment *both[2];
  for (int at = 0; at < 2; at++) {
    closure_parts parts = {0};
    rb_objspace_reachable_objects_from(rb_ary_entry(closures, at), note_closure_part, &parts);
    if (!parts.environment || !parts.code) return;
    both[at] = (const environment *)parts.environment;
  }
  found.internal_types = true;
  found.local_count = only_index(both, 2 * BODY_WORDS, has_count_at);
  found.local_names = found.local_count ? only_index(both, BODY_WORDS, has_names_at) : 0;
}

static bool is_table_of_only(uintptr_t address, VALUE key) {
  enum { MOST_SLOTS = 16 };
  id_table locals;
  if (!peek(address, &locals, sizeof locals) || locals.count != 1 || locals.capacity > MOST_SLOTS) return false;
  id_slot slot;
  for (int at = 0; at < locals.capacity && peek((uintptr_t)locals.slots + (at * sizeof slot), &slot, sizeof slot);
       at++) {
    if (slot.serial == heap_layout_serial_of(rb_sym2id(key)) && slot.value == key) return true;
  }
  return false;
}

typedef struct {
  VALUE fiber;
  int index;
} storage_search;

// The storage is the only Hash that the Fiber marks among the few words after its locals.
static void note_storage(VALUE target, void *data) {
  storage_search *search = data;
  for (int index = found.fiber_locals + 1; index <= found.fiber_locals + STORAGE_DISTANCE; index++) {
    if (RB_TYPE_P(target, T_HASH) && fiber_word(search->fiber, index) == target) search->index = index;
  }
}

static void survey_fiber(VALUE fiber, VALUE key) {
  for (int index = 1; index < FIBER_WORDS && !found.fiber_locals; index++) {
    if (is_table_of_only(peek_word((uintptr_t)RTYPEDDATA_DATA(fiber), index), key)) found.fiber_locals = index;
  }
  storage_search search = {.fiber = fiber};
  if (found.fiber_locals) rb_objspace_reachable_objects_from(fiber, note_storage, &search);
  if (search.index && rb_hash_lookup(fiber_word(fiber, search.index), key) == key) found.fiber_storage = search.index;
}

void heap_layout_survey(VALUE closures, VALUE fiber, VALUE key) {
  if (!vm_is_known() || sizeof(VALUE) != sizeof(uint64_t)) return;
  if (!found.constants) found.constants = survey_constants();
  if (!found.local_names) survey_closures(closures);
  if (!found.fiber_locals && !NIL_P(fiber)) survey_fiber(fiber, key);
}
