#include "unwind/captures.h"

#include <stdlib.h>
#include <string.h>

#include "base/table.h"

enum {
  CAPTURE_LIMIT = 4096,   // 8 MB, of which only the slots that get used are ever touched
  LIST_LIMIT = 2048,      // so that one long call leaves room for other threads
  EXACT_LIST_LIMIT = 512, // past this, a tick joins any capture of the same functions, and loses only its lines
  WORD_BITS = 64,
  WORD_COUNT = CAPTURE_LIMIT / WORD_BITS,
};

static capture *slots;
static _Atomic uint64_t in_use[WORD_COUNT];
static _Atomic size_t most_used;

bool captures_reserve(void) {
  if (!slots) slots = calloc(CAPTURE_LIMIT, sizeof *slots);
  return slots != NULL;
}

size_t captures_bytes(void) { return most_used * sizeof *slots; }

void captures_forget_parent(void) {
  for (int word = 0; word < WORD_COUNT; word++) in_use[word] = 0;
}

static capture *claim(void) {
  for (size_t word = 0; word < WORD_COUNT; word++) {
    for (uint64_t bits = in_use[word]; bits != UINT64_MAX;) {
      size_t bit = __builtin_ctzll(~bits);
      if (!atomic_compare_exchange_weak(&in_use[word], &bits, bits | (UINT64_C(1) << bit))) continue;
      size_t index = (word * WORD_BITS) + bit;
      if (index >= most_used) most_used = index + 1;
      return &slots[index];
    }
  }
  return NULL;
}

void captures_release(capture *first) {
  while (first) {
    size_t index = first - slots;
    first = first->next;
    in_use[index / WORD_BITS] &= ~(UINT64_C(1) << (index % WORD_BITS));
  }
}

static uint64_t hash_functions(const c_stack *seen) {
  uint64_t hash = seen->leaf_gap;
  for (uint32_t at = 0; at < seen->depth; at++) {
    uint64_t parts[] = {hash, c_frame_function(&seen->frames[at]), seen->frames[at].gap};
    hash = table_hash(parts, sizeof parts);
  }
  return hash;
}

static size_t bytes_of(const c_stack *seen) { return offsetof(c_stack, frames) + (seen->depth * sizeof(c_frame)); }

static bool same_functions(const c_stack *left, const c_stack *right) {
  if (left->depth != right->depth) return false;
  for (uint32_t at = 0; at < left->depth; at++) {
    if (c_frame_function(&left->frames[at]) != c_frame_function(&right->frames[at])) return false;
  }
  return true;
}

// The capture that is to count this stack, added at the front if need be. NULL if there is no room.
static capture *place(capture **first, const c_stack *seen) {
  uint64_t functions = hash_functions(seen);
  capture *alike = NULL;
  int length = 0;
  for (capture *each = *first; each; each = each->next, length++) {
    if (each->functions != functions || !same_functions(&each->stack, seen)) continue;
    if (memcmp(&each->stack, seen, bytes_of(seen)) == 0) return each;
    if (!alike || each->ticks > alike->ticks) alike = each;
  }
  capture *added = length < (alike ? EXACT_LIST_LIMIT : LIST_LIMIT) ? claim() : NULL;
  if (!added) return alike;
  added->next = *first;
  added->functions = functions;
  added->ticks = added->weight_ns = 0;
  memcpy(&added->stack, seen, bytes_of(seen));
  return *first = added;
}

// Another handler may have begun the list anew meanwhile.
static void put_back(capture_list *list, capture *first) {
  for (capture *empty = NULL; first && !atomic_compare_exchange_strong(list, &empty, first); empty = NULL) {
    capture *newer = captures_take(list);
    capture **end = &newer;
    while (*end) end = &(*end)->next;
    *end = first;
    first = newer;
  }
}

bool captures_add(capture_list *list, const c_stack *seen, int64_t weight_ns) {
  capture *first = captures_take(list);
  capture *counter = place(&first, seen);
  if (counter) {
    counter->ticks++;
    counter->weight_ns += weight_ns;
  }
  put_back(list, first);
  return counter != NULL;
}
