// What the garbage collector can tell about objects that we point to without marking them.
// Needs the GVL. Calls no Ruby and allocates nothing, so unless marked otherwise it works in VM hooks and during GC.
#pragma once

#include <ruby.h>
#include <stdbool.h>
#include <stdint.h>

// At load.
void objects_init(void);

// Anywhere, a signal handler included. What the collector is doing at this moment.
typedef enum { GC_NONE, GC_MARKING, GC_SWEEPING } gc_phase;
gc_phase objects_gc_phase(void);

// Running totals of the whole process, which Ruby keeps whether or not our hooks are on.
uint64_t objects_allocated(void);
uint64_t objects_freed(void);

// Collections that have begun, and those of them that have decided what is garbage. Both wrap around.
uint32_t objects_collections_begun(void);
uint32_t objects_collections_decided(void);

// Of an object that is still being built: its class, never a singleton, or for an internal one its type as a Fixnum.
VALUE objects_class_of_new(VALUE object);
// For what `objects_class_of_new` gave as a Fixnum.
const char *objects_internal_name(VALUE type);

// Calls Ruby, so it can switch threads and raise.
bool objects_have_one_ractor(void);
// Not in hooks or during GC. Searches the heap, of every Ractor, for objects of the same C type, and gives an Array.
VALUE objects_like(VALUE example);
// Not in hooks or during GC. It may free objects. Afterwards no garbage awaits the sweep, with its parts perhaps gone.
void objects_finish_collection(void);
// Right after that, for an object that has not been freed. It calls ObjectSpace.memsize_of, so it can switch threads
// and raise, and `objspace` must be loaded.
size_t objects_size(VALUE object);
