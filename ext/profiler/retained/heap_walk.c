#include "retained/heap_walk.h"

#include <ruby/version.h>
#include <string.h>

#include "platform/clock.h"
#include "retained/finalizers.h"
#include "retained/heap_layout.h"
#include "retained/objspace.h"
#include "retained/references.h"
#include "session/sessions.h"
#include "threads/helper_thread.h"

enum { STEPS_BETWEEN_CHECKS = 1024 };

static const char *const ROOT_NAMES[ROOT_COUNT] = {
    [ROOT_CODE] = "(loaded code)",      [ROOT_METHODS] = "(methods)",
    [ROOT_STACKS] = "(thread stacks)",  [ROOT_FIBER_LOCALS] = "", // its edges have the whole name
    [ROOT_GLOBALS] = "(other globals)", [ROOT_AT_EXIT] = "(at_exit blocks)",
    [ROOT_FINALIZERS] = "(finalizers)", [ROOT_VM] = "(VM and C extensions)",
    [ROOT_PROFILER] = "(profiler)"};

void heap_walk_init(heap_walk *self, int64_t deadline_ns, size_t byte_limit) {
  *self = (heap_walk){.deadline_ns = deadline_ns, .byte_limit = byte_limit};
  path_tree_init(&self->paths);
  address_set_init(&self->seen);
}

void heap_walk_end(heap_walk *self) {
  address_set_clear(&self->seen);
  namespace_clear(&self->names);
  for (int queue = 0; queue < QUEUE_COUNT; queue++) edge_queue_clear(&self->queues[queue]);
}

static void check_limits(heap_walk *self) {
  size_t bytes = table_bytes(&self->paths) + address_set_bytes(&self->seen);
  for (int queue = 0; queue < QUEUE_COUNT; queue++) bytes += self->queues[queue].bytes;
  if (bytes > self->byte_limit) self->outcome = WALK_OUT_OF_MEMORY;
  if (clock_wall_ns() > self->deadline_ns) self->outcome = WALK_OUT_OF_TIME;
}

static inline bool goes_on(heap_walk *self) {
  if (self->outcome == WALK_COMPLETE && ++self->steps % STEPS_BETWEEN_CHECKS == 0) check_limits(self);
  return self->outcome == WALK_COMPLETE;
}

static void push(heap_walk *self, queue_name queue, VALUE object, uint32_t holder, edge how) {
  queued_edge entry = {.object = object, .holder = holder, .kind = how.kind, .name = how.name};
  if (!edge_queue_push(&self->queues[queue], entry)) self->outcome = WALK_OUT_OF_MEMORY;
}

static void push_code(heap_walk *self, VALUE object) { push(self, QUEUE_CODE, object, ROOT_CODE, (edge){0}); }

// Marks the object as seen. Returns true only the first time, and that caller decides the object's path.
static inline bool claim(heap_walk *self, VALUE object) {
  return !RB_SPECIAL_CONST_P(object) && goes_on(self) && address_set_add(&self->seen, object);
}

// Queues the object without claiming it, so that this path is used only if the walk finds no other.
static void leave_for_last(heap_walk *self, VALUE object, fixed_root holder) {
  if (goes_on(self) && !address_set_has(&self->seen, object)) push(self, QUEUE_LEFTOVERS, object, holder, (edge){0});
}

// Returns the key's node. When memory runs out the walk ends, so it does not matter which node is returned.
static uint32_t step(heap_walk *self, path_key key) {
  uint32_t node = path_tree_step(&self->paths, key);
  if (node == TABLE_NONE) self->outcome = WALK_OUT_OF_MEMORY;
  return node == TABLE_NONE ? 0 : node;
}

static uint32_t root(heap_walk *self, path_kind kind, VALUE subject) {
  return step(self, (path_key){.subject = subject, .parent = TABLE_NONE, .kind = kind});
}

static void found_by_data(void *data, VALUE target, edge how) {
  heap_walk *self = data;
  if (!claim(self, target)) return;
  if (how.kind == EDGE_CLASS) {
    push_code(self, target);
  } else {
    push(self, QUEUE_DATA, target, self->holder, how);
  }
}

// Code holds its literals, but its caches also point to the program's data, so ordinary objects are left for last. A
// Proc that code holds is the body of a method from `define_method`.
static void found_by_code(void *data, VALUE target, RB_UNUSED_VAR(edge how)) {
  heap_walk *self = data;
  if (address_set_has(&self->seen, target)) return;
  if (rb_objspace_internal_object_p(target) || objspace_is_module(target)) {
    if (claim(self, target)) push_code(self, target);
  } else if (RTEST(rb_obj_is_proc(target))) {
    if (claim(self, target)) push(self, QUEUE_DATA, target, ROOT_METHODS, (edge){0});
  } else {
    leave_for_last(self, target, ROOT_CODE);
  }
}

// If constants cannot be read by name, a module's named references include its code, which must not count as data.
static void found_by_module(void *data, VALUE target, edge how) {
  if (RB_SPECIAL_CONST_P(target)) return;
  bool is_code = !how.name && (rb_objspace_internal_object_p(target) || objspace_is_module(target));
  (is_code ? found_by_code : found_by_data)(data, target, how);
}

static void found_by_root(const char *category, VALUE target, void *data) {
  heap_walk *self = data;
  if (strcmp(category, "machine_context") == 0) {
    leave_for_last(self, target, ROOT_STACKS);
    return;
  }
  self->holder = ROOT_VM;
  if (strcmp(category, "global_tbl") == 0) self->holder = ROOT_GLOBALS;
  if (strcmp(category, "end_proc") == 0) self->holder = ROOT_AT_EXIT;
  if (strcmp(category, "finalizers") == 0) self->holder = ROOT_FINALIZERS;
  found_by_data(self, target, (edge){0});
}

// An internal object adds its size to its holder's, and is not counted as an object. Internal objects of code and of
// the VM go to `code_bytes` instead, so that the total matches ObjectSpace.memsize_of_all. On Ruby 3.1 that method
// includes hidden Strings, Arrays and Hashes, so we do too.
static void count(heap_walk *self, uint32_t node, VALUE object, bool is_internal) {
  int64_t bytes = (int64_t)rb_obj_memsize_of(object);
  bool is_left_out = RUBY_API_VERSION_CODE >= 30200 || RB_TYPE_P(object, T_IMEMO) || RB_TYPE_P(object, T_ICLASS);
  if (is_internal && is_left_out && (node == ROOT_CODE || node == ROOT_VM)) {
    self->code_bytes += bytes;
    return;
  }
  path_tree_at(&self->paths, node)->bytes += bytes;
  path_tree_at(&self->paths, node)->objects += !is_internal;
  allocation_sites_note(&self->sites, object, node, !is_internal, bytes);
}

static uint32_t node_of(heap_walk *self, queued_edge entry) {
  path_key key = {.parent = entry.holder, .how = {entry.kind, entry.name}, .kind = PATH_PROC};
  key.subject = references_proc_file(entry.object, &key.line);
  if (NIL_P(key.subject)) {
    key.subject = rb_obj_class(entry.object);
    key.kind = RB_TYPE_P(entry.object, T_ARRAY) || RB_TYPE_P(entry.object, T_HASH) ? PATH_COLLECTION : PATH_OBJECT;
  }
  return step(self, key);
}

static void visit_code(heap_walk *self, queued_edge entry) {
  bool is_internal = rb_objspace_internal_object_p(entry.object);
  count(self, is_internal ? ROOT_CODE : node_of(self, entry), entry.object, is_internal);
  if (!is_internal) { // It is a module. If no constant leads to it, its variables have not been visited yet.
    self->holder = root(self, PATH_MODULE, entry.object);
    references_each_named(entry.object, found_by_module, self);
  }
  references_each(entry.object, found_by_code, self);
}

static void visit_data(heap_walk *self, queued_edge entry, bool is_internal) {
  self->holder = is_internal || entry.kind == EDGE_PART ? entry.holder : node_of(self, entry);
  count(self, self->holder, entry.object, is_internal);
  bool is_module = objspace_is_module(entry.object);
  references_each_named(entry.object, is_module ? found_by_module : found_by_data, self);
  references_each(entry.object, is_module ? found_by_code : found_by_data, self);
}

static bool is_fiber(VALUE object) { return RB_TYPE_P(object, T_DATA) && RTEST(rb_obj_is_fiber(object)); }

// A class that only data holds, as after a reload, is part of that data. Its methods still count as code.
static bool is_code(queued_edge entry, bool is_internal) {
  if (objspace_is_module(entry.object)) return is_internal || entry.holder == ROOT_VM;
  return is_internal && (RB_TYPE_P(entry.object, T_ICLASS) || heap_layout_is_code(entry.object));
}

static void visit(heap_walk *self, queue_name queue, queued_edge entry) {
  if (queue == QUEUE_CODE) {
    visit_code(self, entry);
    return;
  }
  if (queue == QUEUE_LEFTOVERS && !claim(self, entry.object)) return;
  bool is_internal = rb_objspace_internal_object_p(entry.object);
  if (is_code(entry, is_internal)) {
    push_code(self, entry.object);
  } else if (queue == QUEUE_DATA && is_fiber(entry.object)) {
    push(self, QUEUE_FIBERS, entry.object, entry.holder, (edge){entry.kind, entry.name});
  } else {
    visit_data(self, entry, is_internal);
  }
}

// Empties the queues up to `last`, always taking from the one with the highest priority.
static void drain(heap_walk *self, queue_name last) {
  for (queue_name queue = 0; queue <= last && goes_on(self);) {
    queued_edge entry;
    bool found = edge_queue_pop(&self->queues[queue], &entry);
    if (found) visit(self, queue, entry);
    queue = found ? 0 : queue + 1;
  }
}

static void start_from_modules(heap_walk *self) {
  if (!namespace_read(&self->names, &self->seen)) self->outcome = WALK_OUT_OF_MEMORY;
  const VALUE *modules = (const VALUE *)self->names.modules.bytes;
  for (size_t at = 0; at < self->names.modules.length / sizeof *modules; at++) push_code(self, modules[at]);
  const module_variable *variables = (const module_variable *)self->names.variables.bytes;
  for (size_t at = 0; at < self->names.variables.length / sizeof *variables; at++) {
    if (variables[at].is_profilers) continue;
    self->holder = root(self, variables[at].in_singleton ? PATH_SINGLETON : PATH_MODULE, variables[at].module);
    found_by_data(self, variables[at].value, variables[at].how);
  }
}

// The object goes under the profiler's root. It is visited after the program's roots and stacks, so that whatever both
// refer to counts as the program's.
static void set_aside_for_profiler(heap_walk *self, VALUE object, edge how) {
  if (claim(self, object)) push(self, QUEUE_PROFILER, object, ROOT_PROFILER, how);
}

// A session's tables are the profiler's memory, even when the program holds the Worker that leads to them.
static void set_sessions_aside(heap_walk *self) {
  for (const session *each = sessions_first(); each; each = each->next) {
    set_aside_for_profiler(self, each->object, (edge){0});
  }
}

static void set_profiler_variables_aside(heap_walk *self) {
  const module_variable *variables = (const module_variable *)self->names.variables.bytes;
  for (size_t at = 0; at < self->names.variables.length / sizeof *variables; at++) {
    if (variables[at].is_profilers) set_aside_for_profiler(self, variables[at].value, variables[at].how);
  }
}

// `owner` is the thread or one of its fibers. Pools and locks point to those, but are not what keeps a stack alive.
static void set_stack_aside(heap_walk *self, VALUE thread, VALUE owner) {
  if (helper_thread_is(thread)) {
    set_aside_for_profiler(self, owner, (edge){EDGE_PART, 0});
  } else if (claim(self, owner)) {
    push(self, QUEUE_THREADS, owner, ROOT_STACKS, (edge){EDGE_PART, 0});
  }
}

typedef struct {
  VALUE fibers[2]; // the running one and the first one
  int count;
} thread_fibers;

static void note_fiber(void *data, VALUE target, RB_UNUSED_VAR(edge how)) {
  thread_fibers *found = data;
  if (found->count < 2 && is_fiber(target)) found->fibers[found->count++] = target;
}

static thread_fibers fibers_of(VALUE thread) {
  thread_fibers found = {0};
  references_each(thread, note_fiber, &found);
  return found;
}

static void set_threads_aside(heap_walk *self, VALUE threads) {
  for (long at = 0; at < RARRAY_LEN(threads); at++) {
    VALUE thread = RARRAY_AREF(threads, at);
    set_stack_aside(self, thread, thread);
    thread_fibers found = fibers_of(thread);
    for (int fiber = 0; fiber < found.count; fiber++) set_stack_aside(self, thread, found.fibers[fiber]);
  }
}

static void start_from_locals(heap_walk *self, VALUE roots, VALUE threads) {
  for (long at = 0; at < RARRAY_LEN(roots); at++) {
    self->holder = root(self, PATH_ROOT, rb_ary_entry(RARRAY_AREF(roots, at), 0));
    found_by_data(self, rb_ary_entry(RARRAY_AREF(roots, at), 1), (edge){0});
  }
  self->holder = ROOT_FIBER_LOCALS;
  for (long at = 0; at < RARRAY_LEN(threads); at++) {
    thread_fibers found = fibers_of(RARRAY_AREF(threads, at));
    for (int fiber = 0; fiber < found.count; fiber++) references_each_named(found.fibers[fiber], found_by_data, self);
  }
}

void heap_walk_run(heap_walk *self, VALUE roots, VALUE threads) {
  for (int at = 0; at < ROOT_COUNT; at++) root(self, PATH_ROOT, rb_utf8_str_new_cstr(ROOT_NAMES[at]));
  if (self->outcome != WALK_COMPLETE) return;
  allocation_sites_init(&self->sites);
  set_threads_aside(self, threads);
  set_sessions_aside(self);
  start_from_modules(self);
  start_from_locals(self, roots, threads);
  drain(self, QUEUE_DATA);
  set_profiler_variables_aside(self);
  rb_objspace_reachable_objects_from_root(found_by_root, self);
  self->holder = ROOT_FINALIZERS;
  if (goes_on(self) && !finalizers_each(found_by_data, self)) self->outcome = WALK_OUT_OF_MEMORY;
  drain(self, QUEUE_LEFTOVERS);
  if (self->seen.failed) self->outcome = WALK_OUT_OF_MEMORY;
}
