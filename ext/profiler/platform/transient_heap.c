#include "platform/transient_heap.h"

#if TRANSIENT_HEAP_EXISTS

#include <pthread.h>
#include <ruby/debug.h>
#include <stdatomic.h>

// Ruby exports this for the objspace library.
extern size_t rb_obj_memsize_of(VALUE object) __attribute__((visibility("default")));

static bool will_finish;
static _Atomic bool is_moving;
static _Atomic pthread_t mover;

// These Rubies run postponed jobs newest first, and register their own job as marking ends. So that job runs after
// `begin` and before `finish`.
static void begin(RB_UNUSED_VAR(void *data)) {
  mover = pthread_self();
  is_moving = will_finish;
}

static void finish(RB_UNUSED_VAR(void *data)) { is_moving = will_finish = false; }

void transient_heap_on_mark(void) { will_finish = rb_postponed_job_register_one(0, finish, NULL) != 0; }
void transient_heap_on_marked(void) { rb_postponed_job_register_one(0, begin, NULL); }
bool transient_heap_is_moving(void) { return is_moving && pthread_equal(mover, pthread_self()); }

static VALUE transient_flag(enum ruby_value_type type) {
  if (type == T_ARRAY) return RUBY_FL_USER13;
  if (type == T_HASH) return RUBY_FL_USER12;
  if (type == T_STRUCT) return RUBY_FL_USER3;
  if (type == T_OBJECT) return RUBY_API_VERSION_MINOR == 1 ? RUBY_FL_USER13 : RUBY_FL_USER2;
  return 0;
}

size_t transient_heap_size_of(VALUE object) {
  return RBASIC(object)->flags & transient_flag(RB_BUILTIN_TYPE(object)) ? rb_obj_memsize_of(object) : 0;
}

#else

void transient_heap_on_mark(void) {}
void transient_heap_on_marked(void) {}
bool transient_heap_is_moving(void) { return false; }
size_t transient_heap_size_of(RB_UNUSED_VAR(VALUE object)) { return 0; }

#endif
