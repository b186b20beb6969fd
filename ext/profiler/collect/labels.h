// `with_labels` and `with_trace`. They keep a context (see store/context.h) in a fiber-local variable, and do nothing
// else until a sample reads it.
#pragma once

#include "store/context.h"

// `on_endpoint` is called with the GVL of the calling Ractor whenever a trace is named.
void labels_define(VALUE profiler, VALUE native, void (*on_endpoint)(endpoint_owner owner, VALUE endpoint));

// With the GVL; calls no Ruby. The context of the thread's current fiber.
VALUE labels_of(VALUE thread);
