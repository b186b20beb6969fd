// When Ruby fails to load an encoding's converter, as in a trap handler, it goes on but leaves the failure in `$!`.
// The program would then end with that exception, and with status 1.
// Defines Native.keeping_pending_error, which gives the value of its block and puts `$!` back as it was.
#include "bindings/bindings.h"

// With the GVL.
static VALUE keeping_pending_error(RB_UNUSED_VAR(VALUE self)) {
  VALUE pending = rb_errinfo();
  VALUE result = rb_yield_values(0);
  if (rb_errinfo() != pending) rb_set_errinfo(pending);
  return result;
}

void pending_error_define(VALUE native) {
  rb_define_singleton_method(native, "keeping_pending_error", keeping_pending_error, 0);
}
