// Hooks malloc and related functions in all loaded libraries, without LD_PRELOAD. malloc/byte_sampler.h chooses the
// blocks to sample, and malloc/sampled_blocks.h tracks them until they are freed.
//
// The hooks run inside every malloc and free of the process: on any thread, with or without the GVL, during GC, and
// even after `malloc_hooks_stop`, since a library may have kept a hook's address. They allocate nothing, take no lock
// and leave errno as the allocator set it. The functions here need the GVL.
#pragma once

#include "malloc/byte_sampler.h"
#include "malloc/sampled_blocks.h"

// These callbacks run inside the hooks, so the same rules apply to them.
typedef struct {
  bool (*wants)(void);            // whether to sample the calling thread's allocations right now
  void (*on_sample)(uint32_t id); // called before the allocation is logged
  void (*on_free)(uint32_t id);   // called before the free is logged
  void (*on_load)(void);          // called before dlopen; it should schedule `malloc_hooks_follow_libraries`
} malloc_listener;

// Call this once, when the extension loads. `in_ruby` is the address of any function in Ruby itself.
void malloc_hooks_init(const malloc_listener *listener, const void *in_ruby);

// Starts the hooks, or changes their pace. Returns false and leaves them off if Ruby's own calls cannot be hooked: its
// allocator is linked statically, another tool has hooked it, or the platform is not supported.
bool malloc_hooks_start(byte_pace pace);
// Stops the hooks, and logs every sampled block as freed.
void malloc_hooks_stop(void);
bool malloc_hooks_are_on(void);
// Runs in the child, inside fork.
void malloc_hooks_after_fork(void);

// Hooks newly loaded libraries. With `thoroughly`, it checks every library even if none is new. It stops the hooks if
// Ruby's own calls no longer reach them.
void malloc_hooks_follow_libraries(bool thoroughly);

// Returns false for a block whose sampling began before the hooks last stopped, because its free may have been missed.
bool malloc_hooks_are_following(const sampled_block *block);
// Returns the number of samples that were dropped for lack of room since the last call.
uint64_t malloc_hooks_take_dropped(void);
