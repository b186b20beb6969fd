#include "platform/vm.h"

#include <ruby/encoding.h>
#include <string.h>

static bool is_described_as(const char *feature) {
  return strstr(RSTRING_PTR(rb_const_get(rb_cObject, rb_intern("RUBY_DESCRIPTION"))), feature) != NULL;
}

bool vm_shares_native_threads(void) { return is_described_as("+MN"); }
bool vm_uses_zjit(void) { return is_described_as("+ZJIT"); }

#if VM_HAS_GVL_HOOKS && !VM_WALKS_OTHER_THREADS
// NULL once a second Ractor has been made. Ruby 3.2 exports it for MJIT.
extern void *ruby_single_main_ractor __attribute__((visibility("default")));
bool vm_resumes_during_gc(void) { return ruby_single_main_ractor == NULL; }
#else
bool vm_resumes_during_gc(void) { return false; }
#endif

VALUE vm_ask_thread(VALUE thread, const char *method) {
  ID name = rb_intern(method);
  if (!rb_method_boundp(rb_cThread, name, 0)) return Qnil;
  if (CLASS_OF(thread) == rb_cThread) return rb_funcall(thread, name, 0);
  VALUE unbound = rb_funcall(rb_cThread, rb_intern("instance_method"), 1, ID2SYM(name));
  return rb_funcall(unbound, rb_intern("bind_call"), 1, thread);
}

VALUE vm_utf8(VALUE text) {
  int encoding = ENCODING_GET(text);
  // Paths under LANG=C, and binary strings, most often hold UTF-8 already.
  if (encoding == rb_utf8_encindex() || encoding == rb_usascii_encindex() || encoding == rb_ascii8bit_encindex()) {
    return text;
  }
  return rb_str_conv_enc_opts(text, NULL, rb_utf8_encoding(), ECONV_INVALID_REPLACE | ECONV_UNDEF_REPLACE, Qnil);
}
