// Before Ruby 3.3, the small body of an Array, Hash, Struct or object starts out in an arena, the transient heap. After
// each collection, one of Ruby's postponed jobs moves the surviving bodies to malloc blocks. The line that happens to
// be running did not cause those blocks, so we ignore them, and count each body with its object instead.
// Later Rubies have no such arena, and these functions do nothing there.
#pragma once

#include <ruby.h>
#include <ruby/version.h>
#include <stdbool.h>

#define TRANSIENT_HEAP_EXISTS (RUBY_API_VERSION_CODE < 30300)

// Call the first from a mark function, and the second from the GC_END_MARK hook of the same collection.
void transient_heap_on_mark(void);
void transient_heap_on_marked(void);
// May run anywhere. Returns whether the calling thread is moving bodies out of the arena.
bool transient_heap_is_moving(void);

// Needs the GVL, and an object that has not been swept. If its body is in the arena, and so about to be moved, this
// returns the size of the object with its body. Otherwise it returns 0.
size_t transient_heap_size_of(VALUE object);
