// Copies the words that say where a Ruby thread is, straight from its VM stack. Ruby's API can only do that at a
// safepoint, which is too late to tell which line spent the time.
//
// A copy follows no pointer into the GC heap, so it is safe in a signal handler and on another thread. Its words may be
// stale or torn: platform/vm_frames.h checks them later, with the GVL.
// Nothing here may be called until platform/vm_survey.h has confirmed the layout.
#pragma once

#include <ruby.h>
#include <stdbool.h>
#include <stdint.h>

// Ruby's own struct for a thread, and the execution context of a fiber. Neither is in the GC heap.
typedef const uintptr_t *vm_thread;
typedef const uintptr_t *vm_fiber;

// The words at the start of those structs.
enum { FIBER_STACK, FIBER_STACK_WORDS, FIBER_TOP_FRAME };
enum { CONTROL_PC, CONTROL_SP, CONTROL_CODE, CONTROL_SELF, CONTROL_ENVIRONMENT };

// What differs between Ruby versions. The survey fills it in.
typedef struct {
  int fiber_word;              // where a thread points to its running fiber
  int frame_words;             // the size of a control frame
  const uintptr_t *gvl_holder; // where Ruby 3.1 points to the thread that holds the main Ractor's GVL
  int context_word;            // where the execution context begins in a Fiber's struct
  _Atomic int resumer_word;    // where, from that context, the struct points to its resumer's; 0 if not to be read
} vm_layout;
extern vm_layout vm_stack_layout;

// Of a longer chain of fibers that resumed each other, the outer ones are left out.
enum { RESUMER_LIMIT = 64 };

// Bits of a frame's flags.
enum { FLAG_LOCAL = 0x02, FLAG_DEFINED_METHOD = 0x40, FLAG_C_FRAME = 0x80 };
enum { KIND_MASK = 0x7fff0001, KIND_C_METHOD = 0x55550001, KIND_PLACEHOLDER = 0x79990001 };

typedef struct {
  VALUE code;            // the instruction sequence
  uintptr_t pc;          // the position in it
  VALUE method;          // the method entry, or whatever Ruby keeps in its place
  uintptr_t flags;       // 0 if they could not be read
  uintptr_t environment; // these two serve only while the copy is made
  uintptr_t outer;
} raw_frame;

typedef enum {
  STACK_AT_SAFEPOINT, // the caller has the GVL, and the thread is the caller or waits
  STACK_INTERRUPTED,  // the caller is a signal handler on the thread itself
  STACK_RUNNING,      // the thread may be running on another core
} stack_state;

// With the GVL.
static inline vm_thread vm_thread_of(VALUE thread) { return RTYPEDDATA_DATA(thread); }

// The rest may run anywhere. The caller must keep the thread and its fibers from being freed meanwhile.

vm_fiber vm_fiber_of(vm_thread thread);
bool vm_thread_has_stack(vm_thread thread);
// The fiber that waits in `resume` or `Enumerator#next` for this one, or NULL.
vm_fiber vm_fiber_resumer(vm_fiber fiber);
// Ruby 3.1 only. NULL while the GVL is free. The answer is only for comparing.
vm_thread vm_gvl_holder(void);

// Fills `frames` from the root, and gives their number, or -1 if there are more than `limit`. The frames of the
// fiber's resumers come first.
// Of a running thread it gives 0 if the outermost of the top 16 frames changed during the copy. Those 16 are not
// checked, so they can come from slightly different moments.
int vm_stack_copy(vm_fiber fiber, stack_state state, raw_frame *frames, int limit);

// Whether some copy has met a frame of JIT code.
bool vm_stack_has_seen_jit(void);
void vm_stack_assume_jit(void);
