// A set of object addresses, stored as a bitmap with one bit for each word of memory. That takes under two bytes for
// each object. It never calls Ruby, and is not thread-safe.
#pragma once

#include <stdbool.h>

#include "base/table.h"

enum { ADDRESS_REGION_BYTES = 1 << 16, ADDRESS_REGION_WORDS = ADDRESS_REGION_BYTES / sizeof(uintptr_t) };

enum { ADDRESS_RECENT_COUNT = 1 << 10 };

typedef struct {
  uint64_t number; // the address, divided by the size of a region
  uint8_t bits[ADDRESS_REGION_WORDS / 8];
} address_region;

typedef struct {
  table regions;
  uint32_t recent[ADDRESS_RECENT_COUNT]; // a cache of indexes into `regions`, by the low bits of the number
  bool failed;                           // memory ran out, so an address is missing
} address_set;

void address_set_init(address_set *self);
void address_set_clear(address_set *self);
size_t address_set_bytes(const address_set *self);

// Returns true if the address was added, and false if it was already there or memory ran out.
bool address_set_add(address_set *self, uintptr_t address);
bool address_set_has(address_set *self, uintptr_t address);
