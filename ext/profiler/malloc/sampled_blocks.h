// The sampled malloc blocks that have not been freed, by address, and a log of their allocations and frees.
//
// Any thread changes it from inside malloc or free, so it has no lock and allocates nothing. A thread that stops
// halfway, as all but one do in a fork, can lose a record and nothing more. Only a block's owner adds or removes it, so
// two threads never work on one address.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Records are numbered from 1. One is in use until the log's reader has seen its block freed.
enum { SAMPLED_BLOCK_LIMIT = 1 << 16, NO_BLOCK = 0 };
enum { BLOCK_BUCKET_BITS = 15 };

typedef struct {
  int64_t bytes;             // that it stands for while it is live
  _Atomic int64_t allocated; // the part of those that is new, which is less after a realloc
  int64_t size;              // its own; the same as `bytes` if it was sure to be sampled
  uint32_t run;              // of the hooks, when it was sampled
  // The rest is the listener's.
  uint32_t born;
  void *thread;
  bool is_collectors;
  bool is_recorded;
  bool was_collected;
} sampled_block;

// A bit for each slot of the bucket that is in use. Most buckets are empty, so most frees look no further.
extern _Atomic uint8_t sampled_blocks_filter[1U << BLOCK_BUCKET_BITS];

static inline uint32_t sampled_blocks_bucket(const void *address) {
  return (uint32_t)(((uintptr_t)address * 0x9E3779B97F4A7C15ULL) >> (64U - BLOCK_BUCKET_BITS));
}

static inline bool sampled_blocks_may_hold(const void *address) {
  return atomic_load_explicit(&sampled_blocks_filter[sampled_blocks_bucket(address)], memory_order_relaxed) != 0;
}

// Before all else, outside malloc. False when out of memory. The memory is kept, since a hook may run at any time.
bool sampled_blocks_reserve(void);
size_t sampled_blocks_bytes(void);
uint32_t sampled_blocks_in_use(void);

// NO_BLOCK at the limit.
uint32_t sampled_blocks_new(void);
sampled_block *sampled_blocks_at(uint32_t id);

// False in the rare case that the address's bucket is full.
bool sampled_blocks_insert(uint32_t id, const void *address);
// These two give NO_BLOCK if the address was not sampled. The first is only for a block that cannot be freed meanwhile.
uint32_t sampled_blocks_find(const void *address);
uint32_t sampled_blocks_remove(const void *address);
// Removes every block, and logs it as freed.
void sampled_blocks_remove_all(void);

typedef enum { BLOCK_ALLOCATED, BLOCK_FREED } block_event;
// A record gets each event once, in this order.
void sampled_blocks_log(uint32_t id, block_event event);
bool sampled_blocks_have_events(void);

// One thread at a time reads the log. It takes the events so far, and then replays them in their order.
typedef uint32_t block_events;
block_events sampled_blocks_take_events(void);
void sampled_blocks_replay(block_events events, void (*on_event)(uint32_t id, block_event event));
