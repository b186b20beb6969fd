// Copies a few words of each frame straight from a Ruby thread's VM stack. Ruby's API can read a stack only at a
// safepoint, which is too late to tell which line spent the time.
//
// Copying follows no pointer into the GC heap, so it is safe in a signal handler and on another thread. The words may
// be stale or torn, so platform/vm_frames.h checks them later, with the GVL.
// Everything here needs the survey (platform/vm_survey.h) to have passed, and may run anywhere. A caller without the
// GVL must hold platform/gc_lock.h, so that the thread, its fibers and their environments are not freed meanwhile.
#pragma once

#include "platform/vm_layout.h"

// If a chain of fibers that resumed each other is longer than this, the outer ones are left out.
enum { RESUMER_LIMIT = 64 };

// We set this bit in the flags of a frame that may have been half written. Its words can point anywhere.
#define FLAG_UNSETTLED 0x80000000U

typedef struct {
  VALUE code;            // the instruction sequence
  uintptr_t pc;          // the position in it
  VALUE method;          // the method entry, or whatever Ruby keeps in its place
  uint32_t flags;        // 0 if they could not be read
  uintptr_t environment; // these two serve only while the copy is made
  uintptr_t outer;
} raw_frame;

typedef enum {
  STACK_AT_SAFEPOINT, // the caller has the GVL, and the thread is the caller or waits
  STACK_INTERRUPTED,  // the caller is the thread itself, at any instruction, as in a signal handler
  STACK_RUNNING,      // the thread may be running on another core
  STACK_IN_SANDBOX,   // likewise, but the caller is in platform/sandbox.h, and needs no lock
} stack_state;

vm_fiber vm_fiber_of(vm_thread thread);
// Returns false before the thread begins, and after it has ended.
bool vm_thread_has_stack(vm_thread thread);
// Returns the fiber that waits for this one in `resume` or `Enumerator#next`, or NULL.
vm_fiber vm_fiber_resumer(vm_fiber fiber);
// Works only on Ruby 3.1. Returns NULL while the main Ractor's GVL is free. Never dereference the result.
vm_thread vm_gvl_holder(void);

// Fills `frames`, root first, and returns their number, or -1 if there are more than `limit`. The frames of the fiber's
// resumers come first.
// For a running thread, the top 16 frames can come from slightly different moments. It returns 0 if the outermost of
// them changed during the copy.
int vm_stack_copy(vm_fiber fiber, stack_state state, raw_frame *frames, int limit);
// Call it from a mark function, with platform/gc_lock.h held. It forgets the environments that earlier copies found
// alive, because this collection may free them.
void vm_stack_forget(void);

// Returns whether any copy so far has contained a frame of JIT code.
bool vm_stack_has_seen_jit(void);
void vm_stack_assume_jit(void);
