// Lists all that we assume about Ruby's private structs. The constants hold from Ruby 3.1 to 4.0. The offsets that
// differ between those Rubies are in `vm_layout`. The survey (platform/vm_survey.h) finds them, and confirms the
// constants, before any is used. Offsets are in words unless their names say otherwise.
#pragma once

#include <ruby.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// These point to Ruby's struct for a thread, and to a fiber's execution context. Neither is in the GC heap.
typedef const uintptr_t *vm_thread;
typedef const uintptr_t *vm_fiber;

// A thread begins with its link in the list of its Ractor's threads.
enum { THREAD_OBJECT = 2, THREAD_RACTOR, THREAD_VM };
enum { RACTOR_OBJECT, RACTOR_ID };
enum { VM_RACTORS = 1 };
enum { CLASS_WORDS = 20 }; // from Ruby 3.3, a class's slot in the heap is at least this large
enum { FIBER_STACK, FIBER_STACK_WORDS, FIBER_TOP_FRAME, FIBER_INTERRUPTS = 4, JOB_INTERRUPT = 0x04 };
enum { CONTROL_PC, CONTROL_SP, CONTROL_CODE, CONTROL_SELF, CONTROL_ENVIRONMENT };

// An environment is the part of a frame that blocks share. When a Proc captures it, it moves off the stack to memory
// from malloc.
enum { ENVIRONMENT_METHOD = -2, ENVIRONMENT_OUTER = -1, ENVIRONMENT_FLAGS = 0, POINTER_TAG_BITS = 3 };
enum { FLAG_LOCAL = 0x02, FLAG_ESCAPED = 0x04, FLAG_DEFINED_METHOD = 0x40, FLAG_C_FRAME = 0x80 };
enum { KIND_MASK = 0x7fff0001, KIND_METHOD = 0x11110001, KIND_C_METHOD = 0x55550001, KIND_PLACEHOLDER = 0x79990001 };

// These describe Ruby's internal (T_IMEMO) objects: instruction sequences, method entries, and the object that holds
// $~, which takes a method entry's place in the environment and points to it.
enum { INTERNAL_TYPE_MASK = 0xf, TYPE_MATCH_HOLDER = 2, TYPE_METHOD = 6, TYPE_CODE = 7 };
enum { MATCH_HOLDER_METHOD = 1, CODE_BODY = 2, METHOD_DEFINITION = 2, METHOD_CALLED_ID = 3, METHOD_OWNER = 4 };
enum { DEFINITION_TYPE_MASK = 0xf, DEFINED_BY_DEF = 0, DEFINED_IN_C = 1, DEFINED_BY_BLOCK = 4, DEFINITION_CODE = 1 };

typedef struct {
  uint32_t type;
  uint32_t size; // of the instructions, in words
  uintptr_t instructions;
} code_body;

typedef struct {
  uint32_t key; // an ID, shifted right; 0 in a free slot
  int collides;
  VALUE value;
} fiber_variable;

// The hash table of a fiber's variables.
typedef struct {
  int capacity;
  int count;
  int used;
  const fiber_variable *items;
} fiber_variables;

enum { VARIABLE_KEY_SHIFT = 4 };

typedef struct {
  // Which parts the survey has confirmed.
  _Atomic bool has_stacks, has_fibers, has_ractors, has_interrupt_locks;
  // Whether the confirmed parts are in use. They are not while any session has `exact: false`.
  _Atomic bool is_read;

  int fiber_word;          // in a thread: its running fiber
  int frame_words;         // the size of a control frame
  int gvl_holder_word;     // in a Ractor, on Ruby 3.1: the thread that holds its GVL
  int attached_word;       // in a singleton class, from Ruby 3.3: its object
  int interrupt_lock_word; // in a thread, on Ruby 3.4: see platform/interrupt_locks.h

  int context_word; // in a Fiber's struct: where the execution context begins. The next four count from there.
  int object_word;
  int thread_word;
  int resumer_word;
  int variables_word;
  int scheduler_word; // in a thread

  _Atomic uintptr_t main_ractor;
  int ractor_link_word;    // in a Ractor: its link in the VM's list
  int ractor_threads_word; // in a Ractor: the head of its own list of threads
} vm_layout_findings;

extern vm_layout_findings vm_layout;

// These three may run anywhere.
static inline bool vm_stacks_are_read(void) { return atomic_load_explicit(&vm_layout.is_read, memory_order_acquire); }
static inline bool vm_fibers_are_read(void) { return vm_stacks_are_read() && vm_layout.has_fibers; }
static inline bool vm_ractors_are_read(void) { return vm_stacks_are_read() && vm_layout.has_ractors; }

// Needs the GVL.
static inline vm_thread vm_thread_of(VALUE thread) { return RTYPEDDATA_DATA(thread); }
