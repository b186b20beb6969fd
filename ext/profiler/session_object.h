// Native::Session and the sampler's functions on Native: the C side of lib/profiler/runtime/session.rb.
#pragma once

#include <ruby.h>

void session_object_define(VALUE native);
