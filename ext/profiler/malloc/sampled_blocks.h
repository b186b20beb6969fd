// A hash table of the live sampled malloc blocks, keyed by address, and a log of their allocations and frees.
//
// Any thread can change it from inside malloc or free, so it is lock-free and allocates nothing. If a thread stops
// halfway, as the other threads do at a fork, the worst outcome is one lost record. Only a block's owner adds or
// removes it, so two threads never work on the same address.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Each sampled block has a record, with an id from 1 up. The record is in use until the block's free has been replayed.
enum { SAMPLED_BLOCK_LIMIT = 1 << 16, NO_BLOCK = 0 };
enum { BLOCK_BUCKET_BITS = 15 };

typedef struct {
  int64_t bytes;             // its weight: the live bytes that the sample represents
  _Atomic int64_t allocated; // the newly allocated part of `bytes`, which for a realloc is only the growth
  int64_t size;              // its real size, which equals `bytes` if it was certain to be sampled
  uint32_t run;              // how many times the hooks had been stopped when it was sampled
  // The remaining fields belong to the malloc_listener.
  uint32_t born;
  void *thread;
  bool is_collectors;
  bool is_recorded;
  bool was_collected;
} sampled_block;

// For each bucket, a bitmap of the slots in use. Most buckets are empty, so most frees need to read nothing else.
extern _Atomic uint8_t sampled_blocks_filter[1U << BLOCK_BUCKET_BITS];

static inline uint32_t sampled_blocks_bucket(const void *address) {
  return (uint32_t)(((uintptr_t)address * 0x9E3779B97F4A7C15ULL) >> (64U - BLOCK_BUCKET_BITS));
}

static inline bool sampled_blocks_may_hold(const void *address) {
  return atomic_load_explicit(&sampled_blocks_filter[sampled_blocks_bucket(address)], memory_order_relaxed) != 0;
}

// Call this first, and outside malloc. Returns false when out of memory. The memory is never freed, because a hook can
// run at any time.
bool sampled_blocks_reserve(void);
size_t sampled_blocks_bytes(void);
uint32_t sampled_blocks_in_use(void);

// Returns the id of a new record, or NO_BLOCK if all are in use.
uint32_t sampled_blocks_new(void);
sampled_block *sampled_blocks_at(uint32_t id);

// Returns false in the rare case that the address's bucket is full.
bool sampled_blocks_insert(uint32_t id, const void *address);
// These two return NO_BLOCK if the address was not sampled. Use `find` only on a block that cannot be freed meanwhile.
uint32_t sampled_blocks_find(const void *address);
uint32_t sampled_blocks_remove(const void *address);
// Removes every block, and logs it as freed.
void sampled_blocks_remove_all(void);

typedef enum { BLOCK_ALLOCATED, BLOCK_FREED } block_event;
// Log each event once for a record, and the allocation before the free.
void sampled_blocks_log(uint32_t id, block_event event);
bool sampled_blocks_have_events(void);

// Only one thread at a time may read the log. It takes the events logged so far, and then replays them in order.
typedef uint32_t block_events;
block_events sampled_blocks_take_events(void);
void sampled_blocks_replay(block_events events, void (*on_event)(uint32_t id, block_event event));
