// Copies the words that say where a Ruby thread is, straight from its VM stack. Ruby's API can only do that at a
// safepoint, which is too late to tell which line spent the time.
//
// A copy follows no pointer into the GC heap, so it is safe in a signal handler and on another thread. Its words may be
// stale or torn: platform/vm_frames.h checks them later, with the GVL.
// Everything here needs the survey's findings, and may run anywhere. A caller without the GVL must hold
// platform/gc_lock.h, so that the thread, its fibers and their environments are not freed meanwhile.
#pragma once

#include "platform/vm_layout.h"

// Of a longer chain of fibers that resumed each other, the outer ones are left out.
enum { RESUMER_LIMIT = 64 };

// Our own bit in a frame's flags. The frame may have been half written, so its words can point anywhere.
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
// False before it begins, and after it has ended.
bool vm_thread_has_stack(vm_thread thread);
// The fiber that waits in `resume` or `Enumerator#next` for this one, or NULL.
vm_fiber vm_fiber_resumer(vm_fiber fiber);
// Ruby 3.1 only. NULL while the main Ractor's GVL is free. The answer is only for comparing.
vm_thread vm_gvl_holder(void);

// Fills `frames` from the root, and gives their number, or -1 if there are more than `limit`. The frames of the
// fiber's resumers come first.
// Of a running thread it gives 0 if the outermost of the top 16 frames changed during the copy. Those 16 can come from
// slightly different moments.
int vm_stack_copy(vm_fiber fiber, stack_state state, raw_frame *frames, int limit);
// From a mark function, with the lock: environments that earlier copies read may now be freed.
void vm_stack_forget(void);

// Whether some copy has met a frame of JIT code.
bool vm_stack_has_seen_jit(void);
void vm_stack_assume_jit(void);
