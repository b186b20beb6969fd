// `with_labels`, and the label of a query. They keep a context (see store/context.h) in a fiber-local variable, and do
// nothing else until a sample reads it. Everything here needs the GVL of the calling Ractor.
#pragma once

#include "platform/vm_stack.h"
#include "store/context.h"

// Set at load.
extern struct labels_listener {
  void (*on_change)(VALUE context);                          // before the current fiber's context becomes this one
  void (*on_endpoint)(endpoint_owner owner, VALUE endpoint); // when a trace is named
  void (*on_request)(const trace *finished);
  void (*on_query)(VALUE statement);
} labels_listener;

void labels_define(VALUE profiler, VALUE native);

// These call no Ruby. The context of the thread's current fiber or, if that has none, of the fiber that resumed it.
VALUE labels_of(VALUE thread);
// The same for any fiber, or nil for NULL. It needs platform/vm_fibers.h.
VALUE labels_of_fiber(vm_fiber fiber);

// Anywhere. How many fibers have labels of their own, counting those that ended without taking them off.
int64_t labels_fiber_count(void);
// Makes this the current fiber's own context.
VALUE labels_restore(VALUE context);

// For threads/traces.c. A trace is a Profiler::Trace or nil. The second gives the context to restore afterwards.
VALUE labels_current_trace(void);
VALUE labels_use_trace(VALUE object);
// A frozen String in UTF-8.
VALUE labels_text_of(VALUE object);
