#include "native/native_support.h"

#ifdef HAVE_NATIVE_FRAMES

#include "native/captures.h"
#include "native/landmarks.h"
#include "native/libdw.h"
#include "native/native_names.h"

static const char *prepare(void) {
  static bool names_ready;
  if (!libdw_load()) return "libdw cannot be loaded. Install libdw1 (apt) or elfutils-libs (dnf)";
  if (!captures_reserve()) return "there is no memory for them";
  if (!names_ready) native_names_init();
  names_ready = true;
  landmarks_survey();
  return NULL;
}

#else

static const char *prepare(void) {
  return "the gem was built without them. They need Linux on x86-64 or ARM64, glibc 2.35 or later, and libdw: "
         "install libdw-dev (apt) or elfutils-devel (dnf), then run `gem pristine profiler`";
}

#endif

static VALUE prepare_native_frames(VALUE self) {
  (void)self;
  const char *obstacle = prepare();
  return obstacle ? rb_utf8_str_new_cstr(obstacle) : Qnil;
}

void native_support_define(VALUE native) {
  rb_define_singleton_method(native, "prepare_native_frames", prepare_native_frames, 0);
}
