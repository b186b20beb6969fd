#include "store/frame_names.h"

#include <ruby/debug.h>
#include <string.h>

#include "platform/objects.h"
#include "platform/vm.h"

enum { NAME_LIMIT_BYTES = 1024, ADDRESS_LEAST_DIGITS = 8 };

typedef struct {
  char bytes[NAME_LIMIT_BYTES];
  size_t length;
} name_buffer;

// The length of a ":0x00007f..." at `text`, or 0.
static size_t address_length(const char *text, size_t length) {
  if (length < 3 || memcmp(text, ":0x", 3) != 0) return 0;
  size_t end = 3;
  while (end < length && rb_isxdigit(text[end])) end++;
  return end - 3 >= ADDRESS_LEAST_DIGITS ? end : 0;
}

// Addresses differ between processes, whose profiles would then not merge.
static void append(name_buffer *name, VALUE part) {
  if (!RB_TYPE_P(part, T_STRING)) return;
  VALUE text = vm_utf8(part);
  const char *bytes = RSTRING_PTR(text);
  size_t length = RSTRING_LEN(text);
  for (size_t at = 0; at < length && name->length < NAME_LIMIT_BYTES;) {
    size_t skipped = address_length(bytes + at, length - at);
    if (skipped == 0) name->bytes[name->length++] = bytes[at];
    at += skipped ? skipped : 1;
  }
  RB_GC_GUARD(text);
}

// So do the ids of compiled templates: Action View's "_html_erb___123456_7890", and Tilt's "__tilt_1234".
static void drop_template_id(name_buffer *name) {
  size_t end = name->length;
  while (end > 0 && (rb_isdigit(name->bytes[end - 1]) || name->bytes[end - 1] == '_')) end--;
  size_t id_length = name->length - end;
  bool action_view = id_length >= 10 && memcmp(name->bytes + end, "__", 2) == 0;
  bool tilt = end >= 6 && id_length >= 2 && memcmp(name->bytes + end - 6, "__tilt", 6) == 0;
  if (action_view || tilt) name->length = end;
}

static uint32_t path_string(document *target, VALUE path) {
  if (!RB_TYPE_P(path, T_STRING)) return 0;
  VALUE text = vm_utf8(path);
  uint32_t id = document_string(target, RSTRING_PTR(text), RSTRING_LEN(text));
  RB_GC_GUARD(text);
  return id;
}

static named_frame finish(document *target, name_buffer *name, VALUE path, VALUE first_line) {
  drop_template_id(name);
  size_t method_at = name->length;
  while (method_at > 0 && name->bytes[method_at - 1] != '#' && name->bytes[method_at - 1] != '.') method_at--;
  return (named_frame){
      .function = {.name = document_string(target, name->bytes, name->length),
                   .file = path_string(target, path),
                   .first_line = RB_FIXNUM_P(first_line) ? FIX2LONG(first_line) : 0},
      .method = document_string(target, name->bytes + method_at, name->length - method_at),
  };
}

named_frame frame_names_of_marker(document *target, marker which) {
  static const char *const names[MARKER_COUNT] = {
      [MARKER_NONE] = "(unknown)",
      [MARKER_TRUNCATED] = "(truncated)",
      [MARKER_OVERFLOW] = "(overflow)",
      [MARKER_BETWEEN_SAMPLES] = "(between samples)",
      [MARKER_OTHER_THREADS] = "(other threads)",
      [MARKER_GC] = "(garbage collection)",
      [MARKER_GC_MARKING] = "(marking)",
      [MARKER_GC_SWEEPING] = "(sweeping)",
  };
  return (named_frame){.function = {.name = document_string(target, names[which], strlen(names[which]))}};
}

// The name is put together here, since its parts may be in encodings that Ruby would refuse to join.
named_frame frame_names_of(document *target, VALUE frame) {
  if (frame_is_native(frame)) return (named_frame){0};
  if (RB_FIXNUM_P(frame)) return frame_names_of_marker(target, (marker)FIX2LONG(frame));
  name_buffer name;
  name.length = 0;
  VALUE method = rb_profile_frame_method_name(frame);
  VALUE owner = NIL_P(method) ? Qnil : rb_profile_frame_classpath(frame);
  VALUE label = NIL_P(owner) ? rb_profile_frame_label(frame) : Qnil;
  append(&name, owner);
  if (!NIL_P(owner) && name.length < NAME_LIMIT_BYTES) {
    // Ruby 3.2 and 3.3 take a module's methods for singleton methods once something is prepended to it, as we do here.
    bool in_kernel = name.length == 6 && memcmp(name.bytes, "Kernel", 6) == 0;
    name.bytes[name.length++] = !in_kernel && RTEST(rb_profile_frame_singleton_method_p(frame)) ? '.' : '#';
  }
  append(&name, NIL_P(label) ? method : label);

  VALUE path = rb_profile_frame_path(frame);
  VALUE absolute_path = NIL_P(path) ? Qnil : rb_profile_frame_absolute_path(frame);
  return finish(target, &name, NIL_P(absolute_path) ? path : absolute_path, rb_profile_frame_first_lineno(frame));
}

named_frame frame_names_of_site(document *target, VALUE site, VALUE guess) {
  Check_Type(guess, T_ARRAY);
  name_buffer name;
  name.length = 0;
  append(&name, rb_ary_entry(guess, 0));
  named_frame named = finish(target, &name, rb_ary_entry(guess, 1), rb_ary_entry(guess, 2));
  named.site_file = path_string(target, RARRAY_AREF(site, SITE_ABSOLUTE_PATH));
  named.site_line = FIX2INT(RARRAY_AREF(site, SITE_LINE));
  return named;
}

uint32_t frame_names_of_class(document *target, VALUE klass) {
  name_buffer name;
  name.length = 0;
  append(&name, RB_FIXNUM_P(klass) ? rb_utf8_str_new_cstr(objects_internal_name(klass)) : rb_class_path(klass));
  return document_string(target, name.bytes, name.length);
}

// A C method is known by the line that calls it, and a Ruby method by its first line, negated.
typedef struct {
  uint32_t file;
  int32_t line;
  uint32_t method;
} known_key;

typedef struct {
  known_key key;
  uint32_t name;
} known_entry;

static const named_frame *name_of_node(const stack_tree *stacks, const named_frame *names, const stack_node *node) {
  return &names[table_find(&stacks->frames, &node->frame)];
}

static known_key key_of_method(const named_frame *named) {
  return (known_key){named->function.file, -(int32_t)named->function.first_line - 1, named->method};
}

static void learn(table *known, const stack_tree *stacks, const named_frame *names, const stack_node *node) {
  const named_frame *named = name_of_node(stacks, names, node);
  if (named->site_file || RB_FIXNUM_P(node->frame)) return;
  known_key key = key_of_method(named);
  while (key.file == 0 && node->parent != STACK_ROOT) {
    node = table_at(&stacks->nodes, node->parent);
    key.file = name_of_node(stacks, names, node)->function.file;
    key.line = node->line;
  }
  uint32_t index = table_intern(known, &key);
  if (index != TABLE_NONE) ((known_entry *)table_at(known, index))->name = named->function.name;
}

void frame_names_unify(const stack_tree *stacks, named_frame *names) {
  table known;
  table_init(&known, sizeof(known_key), sizeof(known_entry), stacks->nodes.count);
  for (uint32_t index = 0; index < stacks->nodes.count; index++) {
    learn(&known, stacks, names, table_at(&stacks->nodes, index));
  }
  for (uint32_t index = 0; index < stacks->frames.count; index++) {
    named_frame *named = &names[index];
    if (!named->site_file) continue;
    known_key key =
        named->function.file ? key_of_method(named) : (known_key){named->site_file, named->site_line, named->method};
    uint32_t found = table_find(&known, &key);
    if (found != TABLE_NONE) named->function.name = ((known_entry *)table_at(&known, found))->name;
  }
  table_clear(&known);
}
