// Asks the garbage collector about its state, and about objects that we point to without marking them.
// Unless a comment says otherwise, these functions need the GVL, call no Ruby and allocate nothing, so they work in VM
// hooks and during GC.
#pragma once

#include <ruby.h>
#include <stdbool.h>
#include <stdint.h>

// Call it once, at load.
void objects_init(void);

// What the GC is doing at this moment. It may be read anywhere, including in a signal handler.
typedef enum { GC_NONE, GC_MARKING, GC_SWEEPING } gc_phase;
gc_phase objects_gc_phase(void);

// Refers to the collection in progress, or else to the last one. Only a major collection frees or moves an old object.
bool objects_collection_is_major(void);
// An old object survives every minor collection. Before Ruby 3.3 the flag is two bits, and both must be set.
static inline bool objects_is_old(VALUE object) {
  return (RBASIC(object)->flags & RUBY_FL_PROMOTED) == RUBY_FL_PROMOTED;
}

// Running totals of the whole process, which Ruby keeps whether or not our hooks are on.
uint64_t objects_allocated(void);
uint64_t objects_major_collections(void);
// Returns the number of objects that the latest collection found alive.
uint64_t objects_marked(void);

// These count the collections that have begun, that have finished marking, and that have finished sweeping. All three
// wrap around.
uint32_t objects_collections_begun(void);
uint32_t objects_collections_decided(void);
uint32_t objects_collections_swept(void);

// Works on an object that is not yet initialized. Returns its class, which is never a singleton class. For an internal
// object, it returns the type as a Fixnum.
VALUE objects_class_of_new(VALUE object);
// Returns the size of the object's slot in Ruby's heap. That excludes any memory that the object has from malloc.
int64_t objects_slot_bytes(VALUE object);
// Stands in for the class of a malloc block.
#define CLASS_OF_BLOCKS INT2FIX(T_NONE)
// Returns the name for CLASS_OF_BLOCKS, or for a Fixnum from `objects_class_of_new`.
const char *objects_internal_name(VALUE type);

// Calls Ruby, so it can switch threads and raise.
bool objects_have_one_ractor(void);
// Searches the heap, and returns an Array of the objects with the same rb_data_type_t as `example`. It must not run in
// a hook, during GC, or while there are other Ractors.
VALUE objects_like(VALUE example);

// An object's state at the end of marking. An old object is sure to live until the next major collection.
typedef enum { FATE_DEAD, FATE_YOUNG, FATE_OLD } object_fate;
// Call it in the GC_END_MARK hook. On a Ruby that does not expose GC flags, it returns FATE_DEAD for every object.
object_fate objects_fate_of(VALUE object);
