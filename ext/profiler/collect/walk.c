#include "collect/walk.h"

#include <ruby/debug.h>

#include "collect/labels.h"
#include "platform/vm.h"
#include "store/table.h"

// Ruby's default stack holds about 12,000 frames. Past the limit a stack loses its root end.
enum { FIRST_CAPACITY = 512, DEPTH_LIMIT = 1 << 18, SITE_LIMIT = 1 << 16 };

static VALUE *frames;
static int *lines;
static int capacity;

static bool grow(void) {
  int wanted = capacity ? capacity * 2 : FIRST_CAPACITY;
  VALUE *block = wanted <= DEPTH_LIMIT ? malloc((size_t)wanted * (sizeof *frames + sizeof *lines)) : NULL;
  if (!block) return false;
  free(frames);
  frames = block;
  lines = (int *)(block + wanted);
  capacity = wanted;
  return true;
}

static stack finish(int depth) {
  if (depth > 0 && depth == capacity) {
    frames[depth - 1] = marker_frame(MARKER_TRUNCATED);
    lines[depth - 1] = 0;
  }
  return (stack){.frames = frames, .lines = lines, .depth = depth};
}

stack walk_current_thread(void) {
  int depth = 0;
  do {
    if (capacity > 0) depth = rb_profile_frames(0, capacity, frames, lines);
  } while (depth == capacity && grow());
  // Ruby 3.1 reports a dummy frame under the main thread's own.
  if (!VM_HAS_GVL_HOOKS && depth > 1 && depth < capacity && lines[depth - 1] == 0) {
    depth -= !NIL_P(rb_profile_frame_path(frames[depth - 1]));
  }
  return finish(depth);
}

stack walk_other_thread(const tracked_thread *thread) {
  int depth = 0;
  do {
#if VM_WALKS_OTHER_THREADS
    if (capacity > 0) depth = rb_profile_thread_frames(thread->thread, 0, capacity, frames, lines);
#else
    long count = NIL_P(thread->seen_sites) ? 0 : RARRAY_LEN(thread->seen_sites);
    for (depth = 0; depth < count && depth < capacity; depth++) {
      frames[depth] = RARRAY_AREF(thread->seen_sites, depth);
      lines[depth] = 0;
    }
#endif
  } while (depth == capacity && grow());
  return finish(depth);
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
  return rb_ary_reverse(found);
}

bool walk_read_backtrace(tracked_thread *thread) {
  VALUE subject = thread->thread;
  VALUE context = labels_of(subject);
  VALUE found = sites_of(vm_ask_thread(subject, "backtrace_locations"));
  if (thread->thread != subject) return false;
  thread->seen_sites = found;
  thread->seen_context = context;
  return true;
}

void walk_forget_sites(void) { table_clear(&sites); }

void walk_mark(void) {
  for (uint32_t index = 0; index < sites.count; index++) {
    const site_entry *entry = table_at(&sites, index);
    rb_gc_mark(entry->key.label);
    rb_gc_mark(entry->key.path);
    rb_gc_mark(entry->site);
  }
}

size_t walk_bytes(void) { return ((size_t)capacity * (sizeof *frames + sizeof *lines)) + table_bytes(&sites); }
