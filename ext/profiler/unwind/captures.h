// Holds C stacks from the signal that saw them until a sample is made of them. The storage is set aside beforehand.
// Everything here is lock-free and may run in a signal handler, unless marked otherwise.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "unwind/c_stack.h"

typedef struct capture {
  struct capture *next; // an older one
  uint64_t functions;   // a hash of the stack's functions, whatever lines they were at
  int64_t ticks;        // how many found this stack
  int64_t weight_ns;    // the CPU time that they stand for
  c_stack stack;
} capture;

// Whoever swaps the captures out of a list has them to itself.
typedef capture *_Atomic capture_list;

// Not in a handler. False when out of memory.
bool captures_reserve(void);
// The memory that has been in use.
size_t captures_bytes(void);
// In a forked child, once its lists are emptied.
void captures_forget_parent(void);

// Counts one tick. False if there was no room for it.
bool captures_add(capture_list *list, const c_stack *seen, int64_t weight_ns);
static inline capture *captures_take(capture_list *list) { return *list ? atomic_exchange(list, NULL) : NULL; }
// Gives back all that were taken together.
void captures_release(capture *first);
