// `with_labels` and `with_trace`. They keep a context (see store/context.h) in a fiber-local variable, and do nothing
// else until a sample reads it.
#pragma once

#include "store/context.h"

// Both are called with the GVL of the calling Ractor.
typedef struct {
  void (*on_change)(VALUE context);                          // before the current fiber's context becomes this one
  void (*on_endpoint)(endpoint_owner owner, VALUE endpoint); // when a trace is named
} labels_listener;

void labels_define(VALUE profiler, VALUE native, labels_listener to_tell);

// With the GVL; calls no Ruby. The context of the thread's current fiber.
VALUE labels_of(VALUE thread);
