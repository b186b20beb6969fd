// Manages the process's one GC hook. It is on only while acquired, because any GC hook slows allocation on Ruby 3.1 and
// 3.2. A pause is one stop of the program. A collection spreads its marking and sweeping over one or more pauses.
//
// Call every function with the GVL, in the main Ractor, outside VM hooks.
// Listeners run in the GC hook, on the thread that paused. They must not allocate an object, call xmalloc or raise.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t duration_ns;
  uint32_t minor_starts; // collections that began in this pause
  uint32_t major_starts;
} gc_pause;

typedef struct {
  const char *reason; // static: "newobj", "malloc", "method", "capi", "stress" or "unknown"
  bool major;
  int64_t duration_ns; // the sum of its pauses
  int64_t end_ns;      // CLOCK_MONOTONIC
} gc_collection;

typedef void gc_pause_listener(const gc_pause *pause);
typedef void gc_collection_listener(const gc_collection *collection);

void gc_pauses_init(void);

// Each acquire needs one release.
void gc_pauses_acquire(void);
void gc_pauses_release(void);

// There is one listener of each kind, or NULL. They are called no matter who acquired the hook.
// A collection that began before the hook was on is not reported.
void gc_pauses_on_pause(gc_pause_listener *listener);
void gc_pauses_on_collection(gc_collection_listener *listener);

// Ruby 3.x turns the hook off when it frees a Ractor. This turns it on again if a collection was missed.
void gc_pauses_repair(void);

// Removes the hook permanently, even if it is acquired. Some Rubies crash when a GC hook is used with Ractors.
void gc_pauses_retire(void);
bool gc_pauses_retired(void);
