// Functions that Ruby exports for its objspace library, but declares in no public header. They need the GVL, must not
// run during a collection, and accept only live objects.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// The symbols are weak, so that the extension still loads on a later Ruby that drops one.
#define OBJSPACE_FUNCTION __attribute__((weak, visibility("default")))

// Runs the object's mark function, with `visit` in place of marking.
OBJSPACE_FUNCTION void rb_objspace_reachable_objects_from(VALUE object, void (*visit)(VALUE target, void *data),
                                                          void *data);
OBJSPACE_FUNCTION void
rb_objspace_reachable_objects_from_root(void (*visit)(const char *category, VALUE target, void *data), void *data);
// Calls `visit` with each page of the heap, including its free slots, until `visit` returns nonzero.
OBJSPACE_FUNCTION void rb_objspace_each_objects(int (*visit)(void *start, void *end, size_t stride, void *data),
                                                void *data);
// Returns nonzero for an object that ObjectSpace.each_object hides.
OBJSPACE_FUNCTION int rb_objspace_internal_object_p(VALUE object);
OBJSPACE_FUNCTION size_t rb_obj_memsize_of(VALUE object);
// rb_hash_foreach looks each key of a small Hash up again, which can call the program's `eql?`. This does not.
OBJSPACE_FUNCTION int rb_hash_stlike_foreach(VALUE hash, st_foreach_callback_func *visit, st_data_t data);

static inline bool objspace_is_available(void) {
  return rb_objspace_reachable_objects_from && rb_objspace_reachable_objects_from_root && rb_objspace_each_objects &&
         rb_objspace_internal_object_p && rb_obj_memsize_of && rb_hash_stlike_foreach;
}

static inline bool objspace_is_module(VALUE object) {
  return RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_MODULE);
}
