// Holds the stacks that ticks copied, until a thread with the GVL makes samples of them.
//
// The storage is fixed, so a signal handler can add to it. Stacks share a prefix tree and equal ones are counted in
// place, so a loop can run for any length of time without filling it. One lock guards it all. A tick never waits for
// that lock, and the GC does, which keeps a thread's structs from being freed while the ticker reads them.
#pragma once

#include "collect/cpu_samples.h"
#include "platform/vm_stack.h"
#include "store/stack.h"

typedef struct {
  tracked_thread *thread;
  vm_thread vm_thread; // the record's at the tick, in case the record has been reused since
  vm_fiber fiber;
  gc_phase phase;
  uint32_t leaf;
  uint32_t next_at_leaf;
  int64_t at_ns; // the latest tick, on the wall clock
  tick_weights weights;
  capture_list captures; // the C stacks at those ticks
} snapshot;

// With the GVL. False when out of memory.
bool snapshots_reserve(void);
// With the GVL. With a timeline, equal stacks are kept apart, each with its own time stamp.
void snapshots_configure(bool on, bool timeline);
// Anywhere. Whether ticks take snapshots.
bool snapshots_are_on(void);
size_t snapshots_bytes(void);
// From a mark function. The second is for each thread that holds a GVL, whose frames a tick may copy in this pause.
void snapshots_mark(void);
void snapshots_pin(const tracked_thread *running);
// Inside fork.
void snapshots_forget_parent(void);

// Anywhere, a signal handler included.
bool snapshots_try_lock(void);
// Anywhere but a signal handler.
void snapshots_lock(void);
void snapshots_unlock(void);
// Anywhere. Whether there are snapshots, or one is being taken.
bool snapshots_pending(void);

uint32_t snapshots_count(void);

// The rest needs the lock.

// Copies the thread's stack. The caller adds the weights. NULL if the stack is empty, or there is no room for it.
snapshot *snapshots_take(tracked_thread *thread, stack_state state, gc_phase phase, int64_t now_ns);
bool snapshots_half_full(void);

snapshot *snapshots_at(uint32_t index);
// With the GVL. The stack lasts until the next call. Its depth is -1 if the copy turns out to be invalid.
stack snapshots_stack_of(const snapshot *taken);
void snapshots_clear(void);
