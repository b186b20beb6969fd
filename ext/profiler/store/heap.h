// The live heap of one session: follows sampled objects and malloc blocks until they are freed, and counts the rest at
// each flush. An object counts as its slot, since its body is a block.
// It never marks the objects, so it must see the outcome of every collection. Ruby does not always say (another
// Ractor's collection, a hook switched off), so it checks against Ruby's own count, and forgets everything when that
// differs. Needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include <ruby.h>

#include "malloc/sampled_blocks.h"
#include "store/recording.h"

typedef struct heap heap;

// At load.
void heap_init(void);

// `window` is where the session keeps its current window. NULL when out of memory.
heap *heap_new(recording *const *window);
// These two take NULL.
void heap_free(heap *self);
size_t heap_bytes(const heap *self);

// NEWOBJ hook. `row` is of the session's window. False when out of memory.
bool heap_follow(heap *self, VALUE object, VALUE klass, const stack *walked, uint32_t row, int64_t weight);
// A block's stack can arrive before its turn in the order of allocations and frees, so it is entered in two steps.
// The last two ignore a block that the heap has not been given. `id` is that of malloc/sampled_blocks.h.
void heap_place_block(heap *self, uint32_t id, const sampled_block *block, const stack *walked, uint32_t row);
void heap_add_block(heap *self, uint32_t id);
void heap_remove_block(heap *self, uint32_t id, bool was_collected);
// All frees of blocks so far have been entered, so those of objects, which waited for that, can follow.
void heap_remove_dead_objects(heap *self);
// GC_END_MARK hook, which must be on while any heap exists.
void heap_sweep(void);

// As the window is cut. The window owns the reference that is returned. NULL when out of memory, or if the window
// does not record the live heap.
heap_snapshot *heap_take_snapshot(heap *self);
// Sleeps a moment, and gives true, if another thread is exporting the latest snapshot, whose names the next one needs.
// It can switch threads, after which `self` may be gone. Takes NULL.
bool heap_await_export(const heap *self);

// The sampled objects that are not known to be dead, and the live blocks. A block's `address` is 0.
void heap_each_live(const heap *self, void (*visit)(void *data, const live_object *), void *data);
// The block that begins there, or NULL if the heap does not follow it.
const live_object *heap_block_at(const heap *self, const void *address);
// NULL before the first flush.
const heap_snapshot *heap_latest_snapshot(const heap *self);

// Whether a heap has ever had to forget its objects.
bool heap_has_restarted(void);
