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

// Of the collection that is under way, or else of the last. Only a major one frees or moves an old object.
bool objects_collection_is_major(void);
// Whether it outlives minor collections. Before Ruby 3.3 the flag is two bits, and both must be set.
static inline bool objects_is_old(VALUE object) {
  return (RBASIC(object)->flags & RUBY_FL_PROMOTED) == RUBY_FL_PROMOTED;
}

// Running totals of the whole process, which Ruby keeps whether or not our hooks are on.
uint64_t objects_allocated(void);
uint64_t objects_major_collections(void);
// How many the latest collection found alive.
uint64_t objects_marked(void);

// Collections that have begun, those of them that have decided what is garbage, and those that have freed it too.
// All wrap around.
uint32_t objects_collections_begun(void);
uint32_t objects_collections_decided(void);
uint32_t objects_collections_swept(void);

// Of an object that is still being built: its class, never a singleton, or for an internal one its type as a Fixnum.
VALUE objects_class_of_new(VALUE object);
// The size of its slot in Ruby's heap, which leaves out a body in a malloc block.
int64_t objects_slot_bytes(VALUE object);
// Stands in for the class of a malloc block.
#define CLASS_OF_BLOCKS INT2FIX(T_NONE)
// For that, and for what `objects_class_of_new` gave as a Fixnum.
const char *objects_internal_name(VALUE type);

// Calls Ruby, so it can switch threads and raise.
bool objects_have_one_ractor(void);
// Not in hooks or during GC. With one Ractor only. Searches the heap for objects of the same C type, and gives an
// Array.
VALUE objects_like(VALUE example);

// What the collection that has just finished marking found. An old object is sure to live until a major one.
typedef enum { FATE_DEAD, FATE_YOUNG, FATE_OLD } object_fate;
// GC_END_MARK hook. FATE_DEAD for all objects on a Ruby that does not say.
object_fate objects_fate_of(VALUE object);
