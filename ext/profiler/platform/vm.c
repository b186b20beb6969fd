#include "platform/vm.h"

#include <ruby/debug.h>
#include <ruby/encoding.h>
#include <ruby/ractor.h>
#include <ruby/version.h>
#include <string.h>

// Keep this equal to Platform::NEWEST_RUBY in the Ruby code.
enum { NEWEST_MAJOR = 4, NEWEST_MINOR = 0 };

bool vm_is_known(void) {
  return ruby_api_version[0] < NEWEST_MAJOR ||
         (ruby_api_version[0] == NEWEST_MAJOR && ruby_api_version[1] <= NEWEST_MINOR);
}

static bool is_described_as(const char *feature) {
  return strstr(RSTRING_PTR(rb_const_get(rb_cObject, rb_intern("RUBY_DESCRIPTION"))), feature) != NULL;
}

bool vm_shares_native_threads(void) { return is_described_as("+MN"); }
bool vm_uses_zjit(void) { return is_described_as("+ZJIT"); }

#if VM_WALKS_OTHER_THREADS
bool vm_has_loose_barrier(void) { return false; }
#else
// This is NULL once a second Ractor has been created. Ruby 3.1 and 3.2 export it for MJIT.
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

static VALUE originals; // from names to UnboundMethods

static void keep_originals(VALUE owner, const char *const *names) {
  for (; *names; names++) {
    VALUE name = ID2SYM(rb_intern(*names));
    if (!RTEST(rb_funcall(owner, rb_intern("method_defined?"), 1, name))) continue;
    rb_hash_aset(originals, name, rb_funcall(owner, rb_intern("instance_method"), 1, name));
  }
}

#define KEEP_ORIGINALS(owner, ...) keep_originals(owner, (const char *const[]){__VA_ARGS__, NULL})

void vm_init(void) {
  rb_global_variable(&originals);
  originals = rb_obj_hide(rb_hash_new());
  KEEP_ORIGINALS(rb_cThread, "alive?", "backtrace_locations", "name", "native_thread_id", "status", "to_s");
  KEEP_ORIGINALS(rb_singleton_class(rb_cThread), "list");
  KEEP_ORIGINALS(rb_singleton_class(rb_cRactor), "count", "current");
  KEEP_ORIGINALS(rb_singleton_class(rb_mGC), "measure_total_time");
  KEEP_ORIGINALS(rb_path2class("Fiber"), "blocking?");
  KEEP_ORIGINALS(rb_cModule, "method_defined?", "private_method_defined?");
}

// `arguments` begins with the receiver.
static VALUE call_original(const char *method, int count, const VALUE *arguments) {
  VALUE original = rb_hash_lookup(originals, ID2SYM(rb_intern(method)));
  return NIL_P(original) ? Qnil : rb_funcallv(original, rb_intern("bind_call"), count, arguments);
}

VALUE vm_ask(VALUE receiver, const char *method) { return call_original(method, 1, &receiver); }

// This avoids rb_method_boundp, which Ruby itself calls only on classes. For a module, it fills a table that compaction
// never updates.
bool vm_has_method(VALUE owner, ID name) {
  VALUE arguments[] = {owner, ID2SYM(name)};
  return RTEST(call_original("method_defined?", 2, arguments)) ||
         RTEST(call_original("private_method_defined?", 2, arguments));
}

bool vm_thread_has_yet_to_begin(VALUE thread) {
  VALUE status = VM_WALKS_OTHER_THREADS ? Qnil : vm_ask(thread, "status");
  if (!RB_TYPE_P(status, T_STRING) || strcmp(RSTRING_PTR(status), "run") != 0) return false;
  return RARRAY_LEN(rb_Array(vm_ask(thread, "backtrace_locations"))) == 0;
}

VALUE vm_utf8(VALUE text) {
  int encoding = ENCODING_GET(text);
  // Paths under LANG=C, and binary strings, most often hold UTF-8 already.
  if (encoding == rb_utf8_encindex() || encoding == rb_usascii_encindex() || encoding == rb_ascii8bit_encindex()) {
    return text;
  }
  return rb_str_conv_enc_opts(text, NULL, rb_utf8_encoding(), ECONV_INVALID_REPLACE | ECONV_UNDEF_REPLACE, Qnil);
}
