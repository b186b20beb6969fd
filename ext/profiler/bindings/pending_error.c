#include "bindings/pending_error.h"

// With the GVL.
static VALUE keeping_pending_error(VALUE self) {
  (void)self;
  VALUE pending = rb_errinfo();
  VALUE result = rb_yield_values(0);
  if (rb_errinfo() != pending) rb_set_errinfo(pending);
  return result;
}

void pending_error_define(VALUE native) {
  rb_define_singleton_method(native, "keeping_pending_error", keeping_pending_error, 0);
}
