#include "retained/address_set.h"

void address_set_init(address_set *self) {
  *self = (address_set){0};
  table_init(&self->regions, sizeof(uint64_t), sizeof(address_region), UINT32_MAX);
}

void address_set_clear(address_set *self) { table_clear(&self->regions); }

size_t address_set_bytes(const address_set *self) { return table_bytes(&self->regions); }

static inline address_region *region_at(const address_set *self, uint32_t index) {
  return table_at(&self->regions, index);
}

// The byte with the address's bit, or NULL.
static inline uint8_t *byte_of(address_set *self, uintptr_t address, bool adding) {
  uint64_t number = address / ADDRESS_REGION_BYTES;
  uint32_t *index = &self->recent[number % ADDRESS_RECENT_COUNT];
  if (*index >= self->regions.count || region_at(self, *index)->number != number) {
    *index = adding ? table_intern(&self->regions, &number) : table_find(&self->regions, &number);
  }
  if (*index == TABLE_NONE) return NULL;
  return &region_at(self, *index)->bits[address % ADDRESS_REGION_BYTES / sizeof address / 8];
}

static inline uint8_t bit_of(uintptr_t address) { return (uint8_t)(1U << (address / sizeof address % 8)); }

bool address_set_add(address_set *self, uintptr_t address) {
  uint8_t *byte = byte_of(self, address, true);
  if (!byte) self->failed = true;
  if (!byte || *byte & bit_of(address)) return false;
  *byte |= bit_of(address);
  return true;
}

bool address_set_has(address_set *self, uintptr_t address) {
  const uint8_t *byte = byte_of(self, address, false);
  return byte && *byte & bit_of(address);
}
