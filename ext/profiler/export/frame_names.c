#include "export/frame_names.h"

#include <ruby/debug.h>
#include <ruby/version.h>
#include <stdio.h>
#include <string.h>

#include "base/short_path.h"
#include "platform/objects.h"
#include "platform/vm.h"
#include "platform/vm_frames.h"

enum { NAME_LIMIT_BYTES = 1024, ADDRESS_LEAST_DIGITS = 8 };

typedef struct {
  char bytes[NAME_LIMIT_BYTES];
  size_t length;
} name_buffer;

// Returns the length of an address such as ":0x00007f..." at `text`, or 0.
static size_t address_length(const char *text, size_t length) {
  if (length < 3 || memcmp(text, ":0x", 3) != 0) return 0;
  size_t end = 3;
  while (end < length && rb_isxdigit(text[end])) end++;
  return end - 3 >= ADDRESS_LEAST_DIGITS ? end : 0;
}

// Leaves out addresses, because they differ between processes, whose profiles would then not merge.
static void append_bytes(name_buffer *name, const char *bytes, size_t length) {
  for (size_t at = 0; at < length && name->length < NAME_LIMIT_BYTES;) {
    size_t skipped = address_length(bytes + at, length - at);
    if (skipped == 0) name->bytes[name->length++] = bytes[at];
    at += skipped ? skipped : 1;
  }
}

static void append_text(name_buffer *name, const char *text) { append_bytes(name, text, strlen(text)); }

static void append(name_buffer *name, VALUE part) {
  if (!RB_TYPE_P(part, T_STRING)) return;
  VALUE text = vm_utf8(part);
  append_bytes(name, RSTRING_PTR(text), RSTRING_LEN(text));
  RB_GC_GUARD(text);
}

// Returns where the "_123" that ends at `end` begins, or `end` if there is none.
static size_t number_start(const char *text, size_t end) {
  size_t at = end;
  while (at > 0 && rb_isdigit(text[at - 1])) at--;
  return at > 0 && at < end && text[at - 1] == '_' ? at - 1 : end;
}

// Removes the id of a compiled template, which also differs between processes. Returns true if the name had one.
// Action View's methods look like "_show_html_erb__123456_7890", and Tilt's like "__tilt_1234".
static bool drop_template_id(name_buffer *name) {
  size_t start = name->length;
  while (start > 0 && !strchr("#. ", name->bytes[start - 1])) start--;
  const char *method = name->bytes + start;
  size_t length = name->length - start;
  size_t last = number_start(method, length);
  size_t end = number_start(method, last);
  bool action_view = end < last && end > 0 && method[0] == '_' && method[end - 1] == '_';
  bool tilt = last < length && last == 6 && memcmp(method, "__tilt", 6) == 0;
  if (!action_view && !tilt) return false;
  while (end > 0 && method[end - 1] == '_') end--;
  name->length = start + end;
  return true;
}

static uint32_t path_string(document *target, VALUE path) {
  if (!RB_TYPE_P(path, T_STRING)) return 0;
  VALUE text = vm_utf8(path);
  uint32_t id = document_string(target, RSTRING_PTR(text), RSTRING_LEN(text));
  RB_GC_GUARD(text);
  return id;
}

static named_frame finish(document *target, name_buffer *name, VALUE path, VALUE first_line) {
  bool has_class = memchr(name->bytes, '#', name->length) || memchr(name->bytes, '.', name->length);
  return (named_frame){
      .function = {.name = document_string(target, name->bytes, name->length),
                   .file = path_string(target, path),
                   .first_line = RB_FIXNUM_P(first_line) ? FIX2LONG(first_line) : 0},
      .has_class = has_class,
  };
}

named_frame frame_names_of_marker(document *target, marker which) {
  static const char *const names[MARKER_COUNT] = {
      [MARKER_NONE] = "(unknown)",
      [MARKER_TRUNCATED] = "(truncated)",
      [MARKER_OVERFLOW] = "(overflow)",
      [MARKER_BETWEEN_SAMPLES] = "(between samples)",
      [MARKER_OTHER_THREADS] = "(other threads)",
      [MARKER_REQUEST] = "(request)",
      [MARKER_RAISING] = "(raising an exception)",
      [MARKER_GC] = "(garbage collection)",
      [MARKER_GC_MARKING] = "(marking)",
      [MARKER_GC_SWEEPING] = "(sweeping)",
  };
  return (named_frame){.function = {.name = document_string(target, names[which], strlen(names[which]))}};
}

// A method that was copied with define_method keeps its original name, which its new owner may not define. The name
// that it was called by is used then.
static VALUE method_name_of(frame subject) {
  VALUE name = rb_profile_frame_method_name(subject.handle);
  if (subject.kind == FRAME_PLAIN) return name;
  ID called = vm_frames_called_id(subject.handle);
  ID defined = NIL_P(name) ? 0 : rb_check_id(&name);
  bool is_known = defined && (defined == called || vm_has_method(vm_frames_owner(subject.handle), defined));
  return is_known ? name : rb_id2str(called);
}

// Returns the name of a refinement's class ("__refined_class__") or module ("__defined_at__"), which Ruby keeps in
// those hidden variables. Returns nil if the method is not in a refinement.
static VALUE refinement_part(frame subject, const char *part) {
  VALUE owner = subject.kind == FRAME_PLAIN ? Qnil : vm_frames_owner(subject.handle);
  VALUE found = RB_TYPE_P(owner, T_MODULE) ? rb_attr_get(owner, rb_intern(part)) : Qnil;
  return RB_TYPE_P(found, T_CLASS) || RB_TYPE_P(found, T_MODULE) ? rb_class_path(found) : Qnil;
}

// Ruby 3.2 and 3.3 report a module's methods as singleton methods once a module is prepended to it. The method's owner
// corrects that. A plain frame has only the owner's name, so there we assume that Kernel's are instance methods.
static bool is_singleton_method(frame subject, const name_buffer *owner) {
  if (!RTEST(rb_profile_frame_singleton_method_p(subject.handle))) return false;
  if (RUBY_API_VERSION_CODE < 30200 || RUBY_API_VERSION_CODE >= 30400) return true;
  if (subject.kind != FRAME_PLAIN) return !RB_TYPE_P(vm_frames_owner(subject.handle), T_MODULE);
  return owner->length != 6 || memcmp(owner->bytes, "Kernel", 6) != 0;
}

// Appends "Class#method", or Ruby's label for code outside any method. We join the parts ourselves, because they may be
// in encodings that Ruby would refuse to join.
static void append_method(name_buffer *name, frame subject) {
  VALUE method = subject.handle == subject.code ? Qnil : method_name_of(subject);
  VALUE owner = NIL_P(method) ? Qnil : rb_profile_frame_classpath(subject.handle);
  if (NIL_P(owner)) {
    VALUE label = rb_profile_frame_label(subject.handle);
    append(name, NIL_P(label) ? method : label);
    return;
  }
  VALUE refined = refinement_part(subject, "__refined_class__");
  append(name, NIL_P(refined) ? owner : refined);
  append_text(name, is_singleton_method(subject, name) ? "." : "#");
  append(name, method);
  if (NIL_P(refined)) return;
  append_text(name, " (refined in ");
  append(name, refinement_part(subject, "__defined_at__"));
  append_text(name, ")");
}

static VALUE path_of(VALUE handle) {
  VALUE path = rb_profile_frame_path(handle);
  VALUE absolute_path = NIL_P(path) ? Qnil : rb_profile_frame_absolute_path(handle);
  return NIL_P(absolute_path) ? path : absolute_path;
}

// Code that was passed to `eval` without a path has one like "(eval at /app/x.rb:3)" or "(erb)".
static bool is_real_path(VALUE path) {
  return RB_TYPE_P(path, T_STRING) && RSTRING_LEN(path) > 0 && RSTRING_PTR(path)[0] != '(';
}

static bool is_template_path(VALUE path) {
  if (!is_real_path(path)) return false;
  const char *end = RSTRING_END(path);
  const char *dot = end - 1;
  while (dot > RSTRING_PTR(path) && *dot != '.' && *dot != '/') dot--;
  return *dot == '.' && !(end - dot == 3 && memcmp(dot, ".rb", 3) == 0);
}

static void append_short_path(name_buffer *name, VALUE path) {
  VALUE text = vm_utf8(path);
  size_t skipped = short_path_start(RSTRING_PTR(text), RSTRING_LEN(text));
  append_bytes(name, RSTRING_PTR(text) + skipped, RSTRING_LEN(text) - skipped);
  RB_GC_GUARD(text);
}

// Writes `opening`, then the path unless it is nil, then `line_mark` and the line unless that is NULL, then ")".
static void append_place(name_buffer *name, const char *opening, VALUE path, const char *line_mark, VALUE line) {
  append_text(name, opening);
  if (!NIL_P(path)) append_short_path(name, path);
  char number[32];
  (void)snprintf(number, sizeof number, "%s%ld", line_mark ? line_mark : "", RB_FIXNUM_P(line) ? FIX2LONG(line) : 0);
  append_text(name, line_mark ? number : "");
  append_text(name, ")");
}

// Adds in parentheses whatever distinguishes this code from other code with the same method or label. So a method's
// name stays a prefix of the names of its blocks. A template is named by its path alone.
static void qualify(name_buffer *name, frame subject, VALUE path, VALUE first_line) {
  bool in_method = subject.handle != subject.code;
  VALUE method_path = in_method ? path_of(subject.handle) : Qnil;
  bool was_evaled = subject.kind == FRAME_EVAL || (!NIL_P(method_path) && !RTEST(rb_str_equal(path, method_path)));
  bool is_template = (drop_template_id(name) && is_real_path(path)) || (was_evaled && is_template_path(path));
  if (is_template) {
    name->length = 0;
    append_short_path(name, path);
  }
  VALUE shown_path = is_real_path(path) ? path : Qnil;
  if (subject.kind == FRAME_BLOCK) {
    bool needs_path = !is_template && !NIL_P(shown_path) && (was_evaled || !in_method);
    append_place(name, in_method || is_template ? " (block at " : " (", needs_path ? path : Qnil,
                 needs_path ? ":" : "line ", first_line);
  } else if (subject.kind == FRAME_EVAL && !is_template) {
    append_place(name, NIL_P(shown_path) ? " (eval" : " (eval ", shown_path, NULL, Qnil);
  } else if (subject.kind == FRAME_FILE && !NIL_P(shown_path)) {
    append_place(name, " (", path, NULL, Qnil);
  }
}

named_frame frame_names_of(document *target, frame subject) {
  if (handle_is_native(subject.handle)) return (named_frame){0};
  if (RB_FIXNUM_P(subject.handle)) return frame_names_of_marker(target, (marker)FIX2LONG(subject.handle));
  name_buffer name;
  name.length = 0;
  append_method(&name, subject);
  VALUE source = subject.code ? subject.code : subject.handle;
  VALUE path = path_of(source);
  VALUE first_line = rb_profile_frame_first_lineno(source);
  if (subject.code) {
    qualify(&name, subject, path, first_line);
  } else {
    drop_template_id(&name);
  }
  return finish(target, &name, path, first_line);
}

uint32_t frame_names_of_class(document *target, VALUE klass) {
  name_buffer name;
  name.length = 0;
  append(&name, RB_FIXNUM_P(klass) ? rb_utf8_str_new_cstr(objects_internal_name(klass)) : rb_class_path(klass));
  return document_string(target, name.bytes, name.length);
}
