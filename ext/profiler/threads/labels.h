// Implements `with_labels` and the label of a query. They only keep a context (see store/context.h) in a fiber-local
// variable, where samples read it. Everything here needs the GVL of the calling Ractor.
#pragma once

#include "platform/vm_stack.h"
#include "store/context.h"

// It is set at load.
extern struct labels_listener {
  void (*on_change)(VALUE context);                          // before the current fiber's context becomes this one
  void (*on_endpoint)(endpoint_owner owner, VALUE endpoint); // when a trace's endpoint is set
  void (*on_request)(const trace *finished);
  void (*on_query)(VALUE statement);
} labels_listener;

void labels_define(VALUE profiler, VALUE native);

// Returns the context of the thread's current fiber or, if that has none, of the fiber that resumed it. Neither this
// function nor the next calls Ruby.
VALUE labels_of(VALUE thread);
// Does the same for any fiber, and returns nil for NULL. It needs platform/vm_fibers.h.
VALUE labels_of_fiber(vm_fiber fiber);
// Does the same for a fiber that may be running, and needs only platform/gc_lock.h. It returns `expected` if it cannot
// read the variables. The result has not been through `labels_checked`.
VALUE labels_peek(vm_fiber fiber, VALUE expected);
// The program can write anything to a fiber-local variable. This returns nil for whatever is not a context.
VALUE labels_checked(VALUE context);

// May run anywhere. Returns how many fibers have their own labels, including fibers that ended without removing them.
int64_t labels_fiber_count(void);
// Makes this the current fiber's own context.
VALUE labels_restore(VALUE context);

// These two are for threads/traces.c. A trace is a Profiler::Trace or nil. The second returns the context to restore
// afterwards.
VALUE labels_current_trace(void);
VALUE labels_use_trace(VALUE object);
// Converts the object to a frozen String in UTF-8.
VALUE labels_text_of(VALUE object);
