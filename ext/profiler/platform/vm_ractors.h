// Which Ractor a thread is in, and how to reach the threads of the others. Ruby has no API for that. It needs the
// survey's `has_ractors`, which holds from Ruby 3.3 on, where a collection waits for the RESUMED hook.
#pragma once

#include "platform/vm_stack.h"

// Ends a walk along one of Ruby's lists if stale links form a loop.
enum { VM_LIST_LIMIT = 1 << 20 };

// For these three, a caller without the GVL must hold platform/gc_lock.h.
// The number that Ractor#inspect shows, or 0 for the main Ractor.
uint32_t vm_ractor_of(vm_thread thread);
// Requests the job, on this thread. A plain request from the ticker reaches only the main Ractor.
void vm_ractors_request_job(vm_thread thread);
// Whether the thread has passed no safepoint since the job was last requested on it.
bool vm_ractors_job_awaits(vm_thread thread);

// With the GVL. Visits the threads of the other Ractors, which go on running. `visit` must not call Ruby.
void vm_ractors_each_thread(void (*visit)(VALUE thread));
