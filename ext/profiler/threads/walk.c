#include "threads/walk.h"

#include "base/table.h"
#include "platform/vm.h"
#include "platform/vm_frames.h"
#include "threads/labels.h"

// Ruby's default stack holds about 12,000 frames. Past the limit a stack loses its root end.
enum { FIRST_CAPACITY = 512, DEPTH_LIMIT = 1 << 18, SITE_LIMIT = 1 << 16 };

// A remembered stack is a hidden Array, which minor collections need not mark again. Each frame takes these fields.
enum { FIELD_HANDLE, FIELD_CODE, FIELD_KIND, FIELD_LINE, FIELD_COUNT };

static size_t state_offset;
static bool reads_vm_stacks;
static frame *frames;
static raw_frame *scratch; // as long as `frames`
static int capacity;

void walk_init(void) { state_offset = threads_reserve_state(sizeof(remembered_stack)); }
remembered_stack *walk_memory_of(const tracked_thread *thread) { return thread_state_at(thread, state_offset); }
void walk_read_vm_stacks(bool directly) { reads_vm_stacks = directly; }
bool walk_reaches_other_threads(void) { return reads_vm_stacks || VM_WALKS_OTHER_THREADS; }

static bool grow(void) {
  int wanted = capacity ? capacity * 2 : FIRST_CAPACITY;
  frame *block = wanted <= DEPTH_LIMIT ? malloc((size_t)wanted * (sizeof *frames + sizeof *scratch)) : NULL;
  if (!block) return false;
  free(frames);
  frames = block;
  scratch = (raw_frame *)(block + wanted);
  capacity = wanted;
  return true;
}

static stack finish(int depth) {
  if (depth > 0 && depth == capacity) frames[depth - 1] = marker_frame(MARKER_TRUNCATED);
  return (stack){.frames = frames, .depth = depth};
}

// False if the stack does not fit.
static bool read_vm_stack(vm_fiber fiber, stack *walked) {
  int count = 0;
  do {
    count = vm_stack_copy(fiber, STACK_AT_SAFEPOINT, scratch, capacity);
  } while (count < 0 && grow());
  if (count >= 0) *walked = (stack){.frames = frames, .depth = vm_frames_resolve(scratch, count, true, frames)};
  return count >= 0;
}

// `thread` is nil for the calling one. The depth is -1 if Ruby cannot walk it.
static stack ask_ruby(VALUE thread) {
  if (capacity == 0 && !grow()) return (stack){0};
  int depth = 0;
  do {
    VALUE *handles = (VALUE *)scratch;
    int *lines = (int *)(handles + capacity);
    depth = vm_profile_frames(thread, capacity, handles, lines);
    for (int at = 0; at < depth; at++) frames[at] = (frame){.handle = handles[at], .line = lines[at]};
  } while (depth == capacity && grow());
  return finish(depth);
}

stack walk_current_thread(const tracked_thread *thread) {
  stack walked;
  return reads_vm_stacks && read_vm_stack(vm_fiber_of(thread_vm(thread)), &walked) ? walked : ask_ruby(Qnil);
}

// Nothing holds the thread still, so each word is checked. If one fails, there is no stack.
static stack walk_parallel_thread(const tracked_thread *thread) {
  int count = 0;
  do {
    count = reads_vm_stacks ? vm_stack_copy(vm_fiber_of(thread_vm(thread)), STACK_INTERRUPTED, scratch, capacity) : 0;
  } while (count < 0 && grow());
  int depth = count > 0 ? vm_frames_resolve(scratch, count, false, frames) : 0;
  return (stack){.frames = frames, .depth = depth > 0 ? depth : 0};
}

stack walk_other_thread(const tracked_thread *thread) {
  if (thread_is_parallel(thread)) return walk_parallel_thread(thread);
  stack walked;
  if (reads_vm_stacks && read_vm_stack(vm_fiber_of(thread_vm(thread)), &walked)) return walked;
  walked = ask_ruby(thread_object(thread));
  return walked.depth < 0 ? walk_remembered(thread) : walked;
}

stack walk_fiber(vm_fiber fiber) {
  stack walked;
  return read_vm_stack(fiber, &walked) ? walked : (stack){0};
}

stack walk_interned(const stack_tree *tree, uint32_t leaf) {
  int depth = 0;
  for (uint32_t at = leaf; at < tree->nodes.count; at = ((stack_node *)table_at(&tree->nodes, at))->parent) depth++;
  while (depth >= capacity && grow()) continue;
  for (int level = 0; level < depth && level < capacity; level++) {
    const stack_node *node = table_at(&tree->nodes, leaf);
    frames[level] = *stack_tree_frame(tree, node->frame);
    frames[level].line = node->line;
    leaf = node->parent;
  }
  return finish(depth < capacity ? depth : capacity);
}

stack walk_remembered(const tracked_thread *thread) {
  VALUE remembered = walk_memory_of(thread)->frames;
  long count = remembered ? RARRAY_LEN(remembered) / FIELD_COUNT : 0;
  while (count >= capacity && grow()) continue;
  int depth = 0;
  for (; depth < count && depth < capacity; depth++) {
    // Not through RARRAY_CONST_PTR: before Ruby 3.3 that can allocate, and so start a collection.
    long at = (long)depth * FIELD_COUNT;
    frames[depth] = (frame){.handle = RARRAY_AREF(remembered, at + FIELD_HANDLE),
                            .code = RARRAY_AREF(remembered, at + FIELD_CODE),
                            .kind = FIX2INT(RARRAY_AREF(remembered, at + FIELD_KIND)),
                            .line = FIX2INT(RARRAY_AREF(remembered, at + FIELD_LINE))};
  }
  return finish(depth);
}

static void push_frame(VALUE remembered, frame each) {
  VALUE fields[FIELD_COUNT] = {each.handle, each.code, INT2FIX(each.kind), INT2FIX(each.line)};
  rb_ary_cat(remembered, fields, FIELD_COUNT);
}

// The Array is made between two walks, since a collection could move the frames of one.
static VALUE frames_of(const tracked_thread *thread) {
  VALUE remembered = rb_obj_hide(rb_ary_new_capa((long)walk_other_thread(thread).depth * FIELD_COUNT));
  stack walked = walk_other_thread(thread);
  for (int at = 0; at < walked.depth; at++) push_frame(remembered, walked.frames[at]);
  return remembered;
}

// Ruby hands out the same label and path objects each time, so they serve as a key.
typedef struct {
  VALUE label;
  VALUE path;
  int32_t line;
  int32_t place;
} site_key;

typedef struct {
  site_key key;
  VALUE site;
} site_entry;

static table sites = {.key_size = sizeof(site_key), .entry_size = sizeof(site_entry), .limit = SITE_LIMIT};

static VALUE site_of(VALUE location, site_key key) {
  uint32_t index = table_find(&sites, &key);
  if (index != TABLE_NONE) return ((site_entry *)table_at(&sites, index))->site;
  VALUE absolute_path = rb_funcall(location, rb_intern("absolute_path"), 0);
  VALUE site =
      rb_ary_new_from_args(SITE_FIELD_COUNT, key.label, key.path, NIL_P(absolute_path) ? key.path : absolute_path,
                           INT2FIX(key.line), INT2FIX(key.place));
  index = table_intern(&sites, &key);
  if (index != TABLE_NONE) ((site_entry *)table_at(&sites, index))->site = site;
  return site;
}

static VALUE sites_of(VALUE locations) {
  long depth = RB_TYPE_P(locations, T_ARRAY) ? RARRAY_LEN(locations) : 0;
  VALUE found = rb_ary_new_capa(depth);
  site_key caller = {.path = Qundef};
  for (long at = depth - 1; at >= 0; at--) {
    VALUE location = RARRAY_AREF(locations, at);
    site_key key = {.label = rb_funcall(location, rb_intern("label"), 0),
                    .path = rb_funcall(location, rb_intern("path"), 0),
                    .line = NUM2INT(rb_funcall(location, rb_intern("lineno"), 0))};
    if (key.path == caller.path && key.line == caller.line) {
      key.place = at == 0 ? PLACE_CALLERS_LINE_LEAF : PLACE_CALLERS_LINE;
    }
    rb_ary_push(found, site_of(location, key));
    caller = key;
  }
  VALUE remembered = rb_obj_hide(rb_ary_new_capa(depth * FIELD_COUNT));
  while (RARRAY_LEN(found) > 0) push_frame(remembered, (frame){.handle = rb_ary_pop(found)});
  return remembered;
}

bool walk_remember(tracked_thread *thread) {
  VALUE subject = thread_object(thread);
  VALUE context = labels_of(subject);
  VALUE found = reads_vm_stacks ? frames_of(thread) : sites_of(vm_ask_thread(subject, "backtrace_locations"));
  if (thread_object(thread) != subject) return false;
  *walk_memory_of(thread) = (remembered_stack){.frames = found, .context = context};
  return true;
}

void walk_forget_sites(void) { table_clear(&sites); }

void walk_mark(void) {
  THREADS_EACH(thread) {
    rb_gc_mark(walk_memory_of(thread)->frames);
    rb_gc_mark(walk_memory_of(thread)->context);
  }
  for (uint32_t index = 0; index < sites.count; index++) {
    const site_entry *entry = table_at(&sites, index);
    rb_gc_mark(entry->key.label);
    rb_gc_mark(entry->key.path);
    rb_gc_mark(entry->site);
  }
}

size_t walk_bytes(void) { return ((size_t)capacity * (sizeof *frames + sizeof *scratch)) + table_bytes(&sites); }
