#include "platform/vm.h"

#include <ruby/debug.h>
#include <ruby/encoding.h>
#include <string.h>

static bool is_described_as(const char *feature) {
  return strstr(RSTRING_PTR(rb_const_get(rb_cObject, rb_intern("RUBY_DESCRIPTION"))), feature) != NULL;
}

bool vm_shares_native_threads(void) { return is_described_as("+MN"); }
bool vm_uses_zjit(void) { return is_described_as("+ZJIT"); }

#if VM_WALKS_OTHER_THREADS
bool vm_has_loose_barrier(void) { return false; }
#else
// NULL once a second Ractor has been made. Ruby 3.1 and 3.2 export it for MJIT.
extern void *ruby_single_main_ractor __attribute__((visibility("default")));
bool vm_has_loose_barrier(void) { return ruby_single_main_ractor == NULL; }
#endif

int vm_profile_frames(VALUE thread, int limit, VALUE *handles, int *lines) {
#if VM_WALKS_OTHER_THREADS
  if (!NIL_P(thread)) return rb_profile_thread_frames(thread, 0, limit, handles, lines);
#endif
  int depth = NIL_P(thread) ? rb_profile_frames(0, limit, handles, lines) : -1;
  // Ruby 3.1 reports a dummy frame under the main thread's own.
  bool may_have_dummy = !VM_HAS_GVL_HOOKS && depth > 1 && depth < limit && lines[depth - 1] == 0;
  return depth - (may_have_dummy && !NIL_P(rb_profile_frame_path(handles[depth - 1])));
}

VALUE vm_ask_thread(VALUE thread, const char *method) {
  ID name = rb_intern(method);
  if (!rb_method_boundp(rb_cThread, name, 0)) return Qnil;
  if (CLASS_OF(thread) == rb_cThread) return rb_funcall(thread, name, 0);
  VALUE unbound = rb_funcall(rb_cThread, rb_intern("instance_method"), 1, ID2SYM(name));
  return rb_funcall(unbound, rb_intern("bind_call"), 1, thread);
}

bool vm_thread_has_yet_to_begin(VALUE thread) {
  VALUE status = VM_WALKS_OTHER_THREADS ? Qnil : vm_ask_thread(thread, "status");
  if (!RB_TYPE_P(status, T_STRING) || strcmp(RSTRING_PTR(status), "run") != 0) return false;
  return RARRAY_LEN(rb_Array(vm_ask_thread(thread, "backtrace_locations"))) == 0;
}

VALUE vm_utf8(VALUE text) {
  int encoding = ENCODING_GET(text);
  // Paths under LANG=C, and binary strings, most often hold UTF-8 already.
  if (encoding == rb_utf8_encindex() || encoding == rb_usascii_encindex() || encoding == rb_ascii8bit_encindex()) {
    return text;
  }
  return rb_str_conv_enc_opts(text, NULL, rb_utf8_encoding(), ECONV_INVALID_REPLACE | ECONV_UNDEF_REPLACE, Qnil);
}
