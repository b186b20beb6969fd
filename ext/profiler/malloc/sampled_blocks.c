#include "malloc/sampled_blocks.h"

#include "base/block.h"

// With 32,768 live blocks, about one insertion in 100,000 finds its bucket full.
enum { BUCKET_COUNT = 1U << BLOCK_BUCKET_BITS, BUCKET_SLOTS = 8 };

typedef struct {
  sampled_block block;
  _Atomic uintptr_t address;
  _Atomic uint32_t next_unused;
  uint32_t next_event[2]; // indexed by block_event; an event's number is 2 * id + block_event
} record;

// This is large, but a page takes no memory until it is used.
typedef struct {
  record records[SAMPLED_BLOCK_LIMIT];
  _Atomic uint16_t buckets[BUCKET_COUNT][BUCKET_SLOTS];
} storage;

_Atomic uint8_t sampled_blocks_filter[BUCKET_COUNT];

static storage *held;
static _Atomic uint32_t ever_used;
static _Atomic uint32_t in_use;
// The head of the free list. The low half is a record's id, and the high half is a version, to avoid the ABA problem.
static _Atomic uint64_t unused;
static _Atomic uint32_t latest_event;

bool sampled_blocks_reserve(void) {
  if (!held) held = block_new(sizeof *held);
  return held != NULL;
}

size_t sampled_blocks_bytes(void) { return held ? sizeof held->buckets + (ever_used * sizeof(record)) : 0; }
uint32_t sampled_blocks_in_use(void) { return in_use; }
sampled_block *sampled_blocks_at(uint32_t id) { return &held->records[id].block; }

static uint64_t with_first(uint64_t list, uint32_t id) { return (((list >> 32U) + 1) << 32U) | id; }

static uint32_t take_record(void) {
  for (uint64_t list = unused; (uint32_t)list != NO_BLOCK;) {
    uint32_t id = (uint32_t)list;
    if (atomic_compare_exchange_weak(&unused, &list, with_first(list, held->records[id].next_unused))) return id;
  }
  for (uint32_t count = ever_used; count < SAMPLED_BLOCK_LIMIT - 1;) {
    if (atomic_compare_exchange_weak(&ever_used, &count, count + 1)) return count + 1;
  }
  return NO_BLOCK;
}

uint32_t sampled_blocks_new(void) {
  uint32_t id = take_record();
  if (id != NO_BLOCK) in_use++;
  return id;
}

static void give_back(uint32_t id) {
  uint64_t list = unused;
  do {
    held->records[id].next_unused = (uint32_t)list;
  } while (!atomic_compare_exchange_weak(&unused, &list, with_first(list, id)));
  in_use--;
}

bool sampled_blocks_insert(uint32_t id, const void *address) {
  uint32_t bucket = sampled_blocks_bucket(address);
  held->records[id].address = (uintptr_t)address;
  for (uint32_t slot = 0; slot < BUCKET_SLOTS; slot++) {
    if (atomic_fetch_or(&sampled_blocks_filter[bucket], 1U << slot) & (1U << slot)) continue;
    held->buckets[bucket][slot] = id;
    return true;
  }
  return false;
}

// `sampled_blocks_remove_all` can race with the block's owner. This returns false to the one that loses.
static bool empty_slot(uint32_t bucket, uint32_t slot, uint16_t id) {
  if (!atomic_compare_exchange_strong(&held->buckets[bucket][slot], &id, NO_BLOCK)) return false;
  atomic_fetch_and(&sampled_blocks_filter[bucket], ~(1U << slot));
  return true;
}

uint32_t sampled_blocks_find(const void *address) {
  uint32_t bucket = sampled_blocks_bucket(address);
  for (uint32_t slots = sampled_blocks_filter[bucket]; slots; slots &= slots - 1) {
    uint16_t id = held->buckets[bucket][__builtin_ctz(slots)];
    if (id != NO_BLOCK && held->records[id].address == (uintptr_t)address) return id;
  }
  return NO_BLOCK;
}

uint32_t sampled_blocks_remove(const void *address) {
  uint32_t bucket = sampled_blocks_bucket(address);
  for (uint32_t slots = sampled_blocks_filter[bucket]; slots; slots &= slots - 1) {
    uint32_t slot = __builtin_ctz(slots);
    uint16_t id = held->buckets[bucket][slot];
    if (id != NO_BLOCK && held->records[id].address == (uintptr_t)address && empty_slot(bucket, slot, id)) return id;
  }
  return NO_BLOCK;
}

void sampled_blocks_remove_all(void) {
  for (uint32_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
    for (uint32_t slots = sampled_blocks_filter[bucket]; slots; slots &= slots - 1) {
      uint32_t slot = __builtin_ctz(slots);
      uint16_t id = held->buckets[bucket][slot];
      if (id != NO_BLOCK && empty_slot(bucket, slot, id)) sampled_blocks_log(id, BLOCK_FREED);
    }
  }
}

static uint32_t *link_of(uint32_t event) { return &held->records[event / 2].next_event[event % 2]; }

void sampled_blocks_log(uint32_t id, block_event event) {
  uint32_t number = (2 * id) + event;
  uint32_t previous = latest_event;
  do {
    *link_of(number) = previous;
  } while (!atomic_compare_exchange_weak(&latest_event, &previous, number));
}

bool sampled_blocks_have_events(void) { return latest_event != 0; }

// The log is linked from the latest event back, so this reverses it.
block_events sampled_blocks_take_events(void) {
  uint32_t first = 0;
  for (uint32_t event = atomic_exchange(&latest_event, 0); event;) {
    uint32_t earlier = *link_of(event);
    *link_of(event) = first;
    first = event;
    event = earlier;
  }
  return first;
}

void sampled_blocks_replay(block_events events, void (*on_event)(uint32_t id, block_event event)) {
  for (uint32_t event = events; event;) {
    uint32_t later = *link_of(event);
    on_event(event / 2, event % 2);
    if (event % 2 == BLOCK_FREED) give_back(event / 2);
    event = later;
  }
}
