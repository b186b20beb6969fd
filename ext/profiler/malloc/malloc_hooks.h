// Follows malloc and its relatives in all loaded libraries, with no preloading. malloc/byte_sampler.h picks blocks, and
// malloc/sampled_blocks.h holds them until they are freed.
//
// The hooks run inside every malloc and free of the process: on any thread, with or without the GVL, during GC, and
// even after `malloc_hooks_stop`, since a library may have kept a hook's address. They allocate nothing, take no lock
// and leave errno as the allocator set it. The functions here need the GVL.
#pragma once

#include "malloc/byte_sampler.h"
#include "malloc/sampled_blocks.h"

// These run inside the hooks, under the same rules.
typedef struct {
  bool (*wants)(void);            // whether what the calling thread allocates now is of interest
  void (*on_sample)(uint32_t id); // before its allocation is logged
  void (*on_free)(uint32_t id);   // before that is logged
  void (*on_load)(void);          // a library is about to be loaded, so `malloc_hooks_follow_libraries` is due
} malloc_listener;

// At load. `in_ruby` is any function of Ruby's own.
void malloc_hooks_init(const malloc_listener *listener, const void *in_ruby);

// Starts them, or changes their pace. False, and off, if Ruby's own calls cannot be followed: its allocator is linked
// into it, another tool has replaced it there, or this system's libraries are of another kind.
bool malloc_hooks_start(byte_pace pace);
// Logs every block as freed.
void malloc_hooks_stop(void);
bool malloc_hooks_are_on(void);
// Inside fork.
void malloc_hooks_after_fork(void);

// Hooks the libraries that are new, and with `thoroughly` checks the others again. It stops the hooks if Ruby's own
// calls no longer reach them.
void malloc_hooks_follow_libraries(bool thoroughly);

// False for a block that a hook was still sampling when they last stopped. Its free may have gone unseen.
bool malloc_hooks_are_following(const sampled_block *block);
// Samples that found no room since the last call.
uint64_t malloc_hooks_take_dropped(void);
