// Tracks the live heap of one session: it follows sampled objects and malloc blocks until they are freed, and counts
// the remaining ones at each flush. An object counts only as its slot, because its body is a malloc block.
//
// It never marks the objects, so it must see the outcome of every garbage collection. Ruby does not report all of them,
// as when another Ractor collects or a hook is switched off. So it compares its count of collections with Ruby's, and
// forgets its objects when they differ.
// Everything here needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include <ruby.h>

#include "malloc/sampled_blocks.h"
#include "store/recording.h"

typedef struct heap heap;

// Call it once, at load.
void heap_init(void);

// `window` points to where the session keeps its current window. Returns NULL when out of memory.
heap *heap_new(recording *const *window);
// These two accept NULL.
void heap_free(heap *self);
size_t heap_bytes(const heap *self);

// Runs in the NEWOBJ hook. `row` is a row of the session's window. Returns false when out of memory.
bool heap_follow(heap *self, VALUE object, VALUE klass, const stack *walked, uint32_t row, int64_t weight);
// A block's stack can arrive before the log of allocations and frees reaches that block, so it is first placed and
// later added. The last two functions ignore a block that was not placed. `id` comes from malloc/sampled_blocks.h.
void heap_place_block(heap *self, uint32_t id, const sampled_block *block, const stack *walked, uint32_t row);
void heap_add_block(heap *self, uint32_t id);
void heap_remove_block(heap *self, uint32_t id, bool was_collected);
// Call it once all frees of blocks so far have been entered. Dead objects are held back until then, so that the peak is
// found in the right order.
void heap_remove_dead_objects(heap *self);
// Runs in the GC_END_MARK hook, which must be on while any heap exists.
void heap_sweep(void);

// Call it at a cut. The window owns the returned reference. Returns NULL when out of memory, or if the window does not
// record the live heap.
heap_snapshot *heap_take_snapshot(heap *self);
// If another thread is exporting the latest heap snapshot, this sleeps briefly and returns true, because the next
// snapshot needs the names from that export. It can switch threads, after which `self` may be freed. It accepts NULL.
bool heap_await_export(const heap *self);

// Visits the live blocks, and the sampled objects that are not known to be dead. A block's `address` is 0.
void heap_each_live(const heap *self, void (*visit)(void *data, const live_object *), void *data);
// Returns the block that begins at `address`, or NULL if the heap does not follow it.
const live_object *heap_block_at(const heap *self, const void *address);
// Returns NULL before the first flush.
const heap_snapshot *heap_latest_snapshot(const heap *self);

// Returns whether a heap has ever had to forget its objects.
bool heap_has_restarted(void);
