// The live heap of one session: follows sampled objects until Ruby frees them, and counts the rest at each flush.
// It never marks them, so it must see the outcome of every collection. Ruby does not always say (another Ractor's
// collection, a hook switched off), so it checks against Ruby's own count, and forgets everything when that differs.
// Needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include <ruby.h>

#include "store/heap_snapshot.h"
#include "store/stack.h"

typedef struct heap heap;

// At load.
void heap_init(void);

// NULL when out of memory.
heap *heap_new(void);
// These two take NULL.
void heap_free(heap *self);
size_t heap_bytes(const heap *self);

// NEWOBJ hook. `row` is of the session's window. False when out of memory.
bool heap_follow(heap *self, VALUE object, VALUE klass, const stack *walked, uint32_t row, int64_t weight);
// GC_END_MARK hook, which must be on while any heap exists.
void heap_sweep(void);

// Before the window is cut: notes each object's size. It calls Ruby, so it can switch threads and raise, and meanwhile
// the owner may free the heap and set `*owned` to NULL.
void heap_measure(heap *const *owned);
// As the window is cut. The window owns the reference that is returned. NULL when out of memory.
heap_snapshot *heap_take_snapshot(heap *self);
// Sleeps a moment, and gives true, if another thread is exporting the latest snapshot, whose names the next one needs.
// It can switch threads, after which `self` may be gone. Takes NULL.
bool heap_await_export(const heap *self);

// Whether a heap has ever had to forget its objects.
bool heap_has_restarted(void);
