// Defines Native.prepare_native_frames, which must run before a session with native frames. It returns nil, or the
// reason why they are unavailable. Native.can_peek? and Native.knows_this_ruby? tell `profiler doctor` why samples are
// not exact.
#include "bindings/bindings.h"

#include "platform/peek.h"
#include "platform/vm.h"

#ifdef HAVE_NATIVE_FRAMES

#include <errno.h>
#include <string.h>

#include "export/native_names.h"
#include "unwind/captures.h"
#include "unwind/eh_frame.h"
#include "unwind/landmarks.h"
#include "unwind/libdw.h"

// Loading can also fail for lack of descriptors or memory, and then installing a package would not help.
static VALUE explain_libdw(const char *reason) {
  const char *advice = strstr(reason, strerror(ENOENT)) ? ". Install libdw1 (apt) or elfutils-libs (dnf)" : "";
  char message[512]; // filled before Ruby allocates, since a GC could call the loader and free `reason`
  (void)snprintf(message, sizeof(message), "libdw cannot be loaded (%.400s)%s", reason, advice);
  return rb_utf8_str_new_cstr(message);
}

static VALUE prepare(RB_UNUSED_VAR(VALUE self)) {
  static bool names_ready;
  if (!eh_frame_can_be_found()) return rb_utf8_str_new_cstr("they need glibc 2.35 or later");
  const char *reason = libdw_load();
  if (reason) return explain_libdw(reason);
  if (!captures_reserve()) return rb_utf8_str_new_cstr("there is no memory for them");
  if (!names_ready) native_names_init();
  names_ready = true;
  landmarks_survey();
  return Qnil;
}

#else

static VALUE prepare(RB_UNUSED_VAR(VALUE self)) {
  return rb_utf8_str_new_cstr(
      "the gem was built without them. They need Linux on x86-64 or ARM64, glibc 2.35 or later, and libdw. "
      "There, install libdw-dev (apt) or elfutils-devel (dnf), then run `gem pristine profiler`");
}

#endif

static VALUE knows_ruby(RB_UNUSED_VAR(VALUE self)) { return vm_is_known() ? Qtrue : Qfalse; }
static VALUE can_peek(RB_UNUSED_VAR(VALUE self)) { return peek_works() ? Qtrue : Qfalse; }

void native_support_define(VALUE native) {
  rb_define_singleton_method(native, "prepare_native_frames", prepare, 0);
  rb_define_singleton_method(native, "can_peek?", can_peek, 0);
  rb_define_singleton_method(native, "knows_this_ruby?", knows_ruby, 0);
}
