// Before Ruby 3.3, the small body of an Array, Hash, Struct or object starts out in an arena, the transient heap. After
// each collection, a postponed job of Ruby's moves the bodies that are still alive to malloc blocks. The line that is
// running then has nothing to do with those blocks, so they are left out, and each body counts with its object.
// On later Rubies there is no such arena, and these do nothing.
#pragma once

#include <ruby.h>
#include <ruby/version.h>
#include <stdbool.h>

#define TRANSIENT_HEAP_EXISTS (RUBY_API_VERSION_CODE < 30300)

// From a mark function, and then from the GC_END_MARK hook of the same collection.
void transient_heap_on_mark(void);
void transient_heap_on_marked(void);
// Anywhere. Whether the calling thread is moving bodies.
bool transient_heap_is_moving(void);

// With the GVL, until the object is swept. The size of the object with its body, if that is about to be moved.
// Otherwise 0.
size_t transient_heap_size_of(VALUE object);
