// Which Ractor a thread is in, and how to reach the threads of the others. Ruby has no API for that, so a survey first
// confirms the words that are used. It passes on Ruby 3.3 and later, where a collection waits for the RESUMED hook.
#pragma once

#include "platform/vm_stack.h"

// With the main Ractor's GVL, once platform/vm_survey.h has passed. It calls Ruby. The rest needs it to be true.
bool vm_ractors_survey_passes(void);

// The caller must keep the thread from being freed meanwhile, for these three.

// The number that Ractor#inspect shows, or 0 for the main Ractor.
uint32_t vm_ractor_of(vm_thread thread);
// Requests the job, on this thread. A plain request from the ticker reaches only the main Ractor.
void vm_ractors_request_job(vm_thread thread);
// Whether the thread has passed no safepoint since the job was last requested on it.
bool vm_ractors_job_awaits(vm_thread thread);

// With the GVL. Visits the threads of the other Ractors, which go on running. `visit` must not call Ruby.
void vm_ractors_each_thread(void (*visit)(VALUE thread));
