// Finds a thread's Ractor, and reaches the threads of other Ractors. Ruby has no API for that. It needs the survey's
// `has_ractors`, which is true only from Ruby 3.3 on, where a collection waits for the RESUMED hook.
#pragma once

#include "platform/vm_stack.h"

// Ends a walk along one of Ruby's lists if stale links form a loop.
enum { VM_LIST_LIMIT = 1 << 20 };

// For the next three functions, a caller without the GVL must hold platform/gc_lock.h.
// Returns the number that Ractor#inspect shows, or 0 for the main Ractor.
uint32_t vm_ractor_of(vm_thread thread);
// Requests the job on the given thread. A plain `job_request` from the ticker reaches only the main Ractor.
void vm_ractors_request_job(vm_thread thread);
// Returns whether a request for the job is pending on the thread, which means that it has passed no safepoint since.
bool vm_ractors_job_awaits(vm_thread thread);

// Needs the GVL. Visits the threads of the other Ractors, which keep running meanwhile. `visit` must not call Ruby.
void vm_ractors_each_thread(void (*visit)(VALUE thread));
