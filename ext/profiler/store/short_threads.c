#include "store/short_threads.h"

#include <stddef.h>
#include <stdlib.h>

enum { DONOR_LIMIT = 1 << 15 };

typedef struct {
  uint64_t group; // the origin and the state
  uint64_t stack;
  int64_t credit_ns; // while adopting: the sum of the credits up to and including this donor's
} donor;

static uint64_t group_of(uint32_t origin, const row_key *key) { return ((uint64_t)origin << 32U) | key->state; }

void short_threads_init(table *donors) { table_init(donors, offsetof(donor, credit_ns), sizeof(donor), DONOR_LIMIT); }

void short_threads_donate(recording *self, uint32_t origin, uint32_t row_index, int64_t credit_ns) {
  if (origin == 0 || row_index == TABLE_NONE) return;
  const row *sampled = table_at(&self->rows, row_index);
  donor key = {.group = group_of(origin, &sampled->key), .stack = sampled->key.stack};
  uint32_t index = table_intern(&self->donors, &key);
  if (index != TABLE_NONE) ((donor *)table_at(&self->donors, index))->credit_ns += credit_ns > 0 ? credit_ns : 1;
}

static int by_group(const void *left, const void *right) {
  uint64_t left_group = ((const donor *)left)->group;
  uint64_t right_group = ((const donor *)right)->group;
  return (left_group > right_group) - (left_group < right_group);
}

// The first donor that comes after this group and credit.
static size_t first_after(const donor *donors, size_t count, uint64_t group, int64_t credit_ns) {
  size_t low = 0;
  while (low < count) {
    size_t middle = (low + count) / 2;
    const donor *probe = &donors[middle];
    if (probe->group > group || (probe->group == group && probe->credit_ns > credit_ns)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

void short_threads_adopt(recording *self) {
  size_t count = self->donors.count;
  if (count == 0) return;
  donor *donors = table_at(&self->donors, 0);
  qsort(donors, count, sizeof *donors, by_group);
  for (size_t index = 1; index < count; index++) {
    if (donors[index].group == donors[index - 1].group) donors[index].credit_ns += donors[index - 1].credit_ns;
  }

  uint32_t turn = 0; // steps of the golden ratio spread the picks more evenly than chance would
  for (uint32_t index = 0; index < self->rows.count; index++) {
    row_key *key = &((row *)table_at(&self->rows, index))->key;
    if (key->stack != STACK_BETWEEN_SAMPLES || key->thread == THREAD_OTHER) continue;
    uint64_t group = group_of(((recorded_thread *)table_at(&self->threads, key->thread))->origin, key);
    size_t end = first_after(donors, count, group, INT64_MAX);
    if (end == 0 || donors[end - 1].group != group) continue;
    turn += 0x9E3779B9U;
    int64_t pick = (int64_t)((double)donors[end - 1].credit_ns * (turn / 4294967296.0));
    const donor *chosen = &donors[first_after(donors, end - 1, group, pick)];
    key->stack = (uint32_t)chosen->stack;
  }
}
