#include "retained/path_names.h"

#include <stdio.h>
#include <string.h>

#include "base/short_path.h"
#include "platform/vm.h"
#include "retained/heap_layout.h"

enum { NAME_LIMIT_BYTES = 512, LEAST_ID_DIGITS = 3 };

typedef struct {
  char bytes[NAME_LIMIT_BYTES];
  size_t length;
} name_buffer;

VALUE path_names_subject(const path_node *node) {
  if (node->key.kind == PATH_DEEPER) return Qnil;
  if (node->key.kind == PATH_ROOT || node->key.kind == PATH_PROC) return node->key.subject;
  VALUE name = rb_mod_name(node->key.subject);
  return NIL_P(name) ? rb_str_new_cstr(RB_TYPE_P(node->key.subject, T_CLASS) ? "#<Class>" : "#<Module>") : name;
}

static VALUE symbols_by_serial(void) {
  VALUE all = rb_sym_all_symbols();
  VALUE symbols = rb_ary_new();
  for (long at = 0; at < RARRAY_LEN(all); at++) {
    VALUE symbol = RARRAY_AREF(all, at);
    ID id = rb_check_id(&symbol);
    if (id) rb_ary_store(symbols, heap_layout_serial_of(id), symbol);
  }
  return symbols;
}

VALUE path_names_edge(const path_node *node, VALUE *symbols) {
  edge how = node->key.how;
  if (how.kind != EDGE_FIBER_LOCAL) return how.name ? rb_id2str(how.name) : Qnil;
  if (NIL_P(*symbols)) *symbols = symbols_by_serial();
  VALUE symbol = rb_ary_entry(*symbols, how.name);
  return NIL_P(symbol) ? Qnil : rb_sym2str(symbol);
}

static void append_bytes(name_buffer *name, const char *bytes, size_t length) {
  if (length > NAME_LIMIT_BYTES - name->length) length = NAME_LIMIT_BYTES - name->length;
  memcpy(name->bytes + name->length, bytes, length);
  name->length += length;
}

static void append_text(name_buffer *name, const char *text) { append_bytes(name, text, strlen(text)); }

static void append(name_buffer *name, VALUE part) {
  if (!RB_TYPE_P(part, T_STRING)) return;
  VALUE text = vm_utf8(part);
  append_bytes(name, RSTRING_PTR(text), RSTRING_LEN(text));
  RB_GC_GUARD(text);
}

// Libraries put object ids into the keys of thread-locals, and Ruby puts addresses into the names of classes inside an
// anonymous module. Both would keep paths from matching between processes. So this drops a class's address, and
// replaces a long number in a key with `*`.
static void drop_ids(name_buffer *name, bool in_key) {
  size_t kept = 0;
  for (size_t at = 0, end = 0; at < name->length; at = end) {
    size_t prefix = name->length - at > 3 && memcmp(name->bytes + at, ":0x", 3) == 0 ? 3 : 0;
    if (in_key && name->length - at > 2 && memcmp(name->bytes + at, "0x", 2) == 0) prefix = 2;
    for (end = at + prefix; end < name->length && (prefix ? rb_isxdigit : rb_isdigit)(name->bytes[end]);) end++;
    if (end - at - prefix >= LEAST_ID_DIGITS && (in_key || prefix)) {
      if (prefix != 3) name->bytes[kept++] = '*';
    } else {
      name->bytes[kept++] = name->bytes[at];
      end = at + 1;
    }
  }
  name->length = kept;
}

static uint32_t location_of(document *target, const name_buffer *name, uint32_t file, int64_t line) {
  if (name->length == 0) return 0;
  document_function function = {document_string(target, name->bytes, name->length), file, line};
  return document_add_location(target, 0, 0, &(document_line){document_add_function(target, function), line}, 1);
}

uint32_t path_names_marker(document *target, const char *text) {
  name_buffer name = {.length = 0};
  append_text(&name, text);
  return location_of(target, &name, 0, 0);
}

static uint32_t proc_frame(document *target, named_node self) {
  VALUE path = vm_utf8(self.subject);
  size_t skipped = short_path_start(RSTRING_PTR(path), RSTRING_LEN(path));
  char line[32];
  (void)snprintf(line, sizeof line, ":%d)", self.node->key.line);
  name_buffer name = {.length = 0};
  append_text(&name, "Proc (");
  // If `eval` was not given a path, its code has one like "(eval at /app/x.rb:3)".
  if (RSTRING_LEN(path) > 0 && RSTRING_PTR(path)[0] == '(') {
    append_text(&name, "eval)");
    return location_of(target, &name, 0, 0);
  }
  append_bytes(&name, RSTRING_PTR(path) + skipped, RSTRING_LEN(path) - skipped);
  append_text(&name, line);
  drop_ids(&name, false);
  uint32_t file = document_string(target, RSTRING_PTR(path), RSTRING_LEN(path));
  RB_GC_GUARD(path);
  return location_of(target, &name, file, self.node->key.line);
}

static uint32_t subject_frame(document *target, named_node self, const char *suffix) {
  path_kind kind = self.node->key.kind;
  if (kind == PATH_MODULE || kind == PATH_SINGLETON) return 0;
  if (kind == PATH_PROC) return proc_frame(target, self);
  if (kind == PATH_DEEPER) return path_names_marker(target, "(deeper)");
  name_buffer name = {.length = 0};
  append(&name, self.subject);
  drop_ids(&name, kind == PATH_ROOT && memchr(name.bytes, ':', name.length));
  if (kind != PATH_ROOT) append_text(&name, suffix);
  return location_of(target, &name, 0, 0);
}

// Returns a frame such as "Cart::LIMIT" or "Cart.@all". A constant of Object has no prefix.
static uint32_t module_variable_frame(document *target, named_node self, named_node module) {
  bool is_named = RB_TYPE_P(self.edge, T_STRING);
  bool is_constant = !is_named || RSTRING_PTR(self.edge)[0] != '@';
  name_buffer name = {.length = 0};
  append(&name, module.subject);
  if (module.node->key.kind == PATH_SINGLETON) append_text(&name, ".singleton_class");
  append_text(&name, is_constant ? "::" : ".");
  if (is_named && name.length == strlen("Object::") && memcmp(name.bytes, "Object::", name.length) == 0)
    name.length = 0;
  append(&name, self.edge);
  if (!is_named) append_text(&name, self.node->key.kind == PATH_DEEPER ? "" : "(a constant)");
  drop_ids(&name, false);
  return location_of(target, &name, 0, 0);
}

static uint32_t edge_frame(document *target, named_node self) {
  edge_kind kind = self.node->key.how.kind;
  bool is_key = kind == EDGE_FIBER_LOCAL || kind == EDGE_FIBER_STORAGE;
  name_buffer name = {.length = 0};
  if (kind == EDGE_SELF) append_text(&name, "self");
  if (is_key) append_text(&name, kind == EDGE_FIBER_LOCAL ? "Thread.current[:" : "Fiber[:");
  append(&name, self.edge);
  if (is_key) append_text(&name, "]");
  drop_ids(&name, is_key);
  return location_of(target, &name, 0, 0);
}

path_frames path_names_frames(document *target, named_node self, named_node parent) {
  path_frames frames = {.own = subject_frame(target, self, "")};
  if (!parent.node) return frames;
  if (parent.node->key.kind == PATH_MODULE || parent.node->key.kind == PATH_SINGLETON) {
    frames.edge = module_variable_frame(target, self, parent);
    return frames;
  }
  edge_kind kind = self.node->key.how.kind;
  const char *role = kind == EDGE_ITEM ? " items" : kind == EDGE_KEY ? " keys" : kind == EDGE_VALUE ? " values" : "";
  frames.holder = subject_frame(target, parent, role);
  frames.edge = edge_frame(target, self);
  return frames;
}
