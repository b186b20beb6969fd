// Ruby 3.3's declarations, so that the build with GVL hooks can be tested against Ruby 3.1's headers too.
#pragma once

#include <ruby.h>

enum {
  RUBY_INTERNAL_THREAD_EVENT_STARTED = 1,
  RUBY_INTERNAL_THREAD_EVENT_READY = 2,
  RUBY_INTERNAL_THREAD_EVENT_RESUMED = 4,
  RUBY_INTERNAL_THREAD_EVENT_SUSPENDED = 8,
  RUBY_INTERNAL_THREAD_EVENT_EXITED = 16,
};

typedef struct {
  VALUE thread;
} rb_internal_thread_event_data_t;
typedef struct rb_internal_thread_event_hook rb_internal_thread_event_hook_t;
typedef void (*rb_internal_thread_event_callback)(rb_event_flag_t, const rb_internal_thread_event_data_t *, void *);

rb_internal_thread_event_hook_t *rb_internal_thread_add_event_hook(rb_internal_thread_event_callback callback,
                                                                   rb_event_flag_t events, void *data);
bool rb_internal_thread_remove_event_hook(rb_internal_thread_event_hook_t *hook);
