#include "store/short_threads.h"

#include <stddef.h>
#include <stdlib.h>

enum { SAMPLED_STACK_LIMIT = 1 << 15 };

typedef struct {
  uint64_t group; // the origin and the state
  uint64_t stack;
  int64_t surplus_ns; // while estimating: the sum over its group, up to and including this entry
} sampled_stack;

static uint64_t group_of(uint32_t origin, const row_key *key) { return ((uint64_t)origin << 32U) | key->state; }

void short_threads_add_stack(recording *self, uint32_t origin, uint32_t row_index, int64_t surplus_ns) {
  if (origin == 0 || row_index == TABLE_NONE) return;
  if (self->sampled_stacks.limit == 0)
    table_init(&self->sampled_stacks, offsetof(sampled_stack, surplus_ns), sizeof(sampled_stack), SAMPLED_STACK_LIMIT);
  const row *sampled = table_at(&self->rows, row_index);
  sampled_stack key = {.group = group_of(origin, &sampled->key), .stack = sampled->key.stack};
  uint32_t index = table_intern(&self->sampled_stacks, &key);
  if (index != TABLE_NONE)
    ((sampled_stack *)table_at(&self->sampled_stacks, index))->surplus_ns += surplus_ns > 0 ? surplus_ns : 1;
}

static int by_group(const void *left, const void *right) {
  uint64_t left_group = ((const sampled_stack *)left)->group;
  uint64_t right_group = ((const sampled_stack *)right)->group;
  return (left_group > right_group) - (left_group < right_group);
}

// Returns the index of the first entry that sorts after this group and surplus.
static size_t first_after(const sampled_stack *sampled_stacks, size_t count, uint64_t group, int64_t surplus_ns) {
  size_t low = 0;
  while (low < count) {
    size_t middle = (low + count) / 2;
    const sampled_stack *probe = &sampled_stacks[middle];
    if (probe->group > group || (probe->group == group && probe->surplus_ns > surplus_ns)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

void short_threads_estimate(recording *self) {
  size_t count = self->sampled_stacks.count;
  if (count == 0) return;
  sampled_stack *sampled_stacks = table_at(&self->sampled_stacks, 0);
  qsort(sampled_stacks, count, sizeof *sampled_stacks, by_group);
  for (size_t index = 1; index < count; index++) {
    if (sampled_stacks[index].group == sampled_stacks[index - 1].group)
      sampled_stacks[index].surplus_ns += sampled_stacks[index - 1].surplus_ns;
  }

  uint32_t turn = 0; // steps of the golden ratio spread the picks more evenly than random numbers would
  for (uint32_t index = 0; index < self->rows.count; index++) {
    row_key *key = &((row *)table_at(&self->rows, index))->key;
    if (key->stack != STACK_BETWEEN_SAMPLES || key->thread == THREAD_OTHER) continue;
    uint64_t group = group_of(((recorded_thread *)table_at(&self->threads, key->thread))->origin, key);
    size_t end = first_after(sampled_stacks, count, group, INT64_MAX);
    if (end == 0 || sampled_stacks[end - 1].group != group) continue;
    turn += 0x9E3779B9U;
    int64_t pick = (int64_t)((double)sampled_stacks[end - 1].surplus_ns * (turn / 4294967296.0));
    const sampled_stack *chosen = &sampled_stacks[first_after(sampled_stacks, end - 1, group, pick)];
    key->stack = (uint32_t)chosen->stack;
  }
}
