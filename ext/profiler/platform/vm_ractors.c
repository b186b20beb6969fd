#include "platform/vm_ractors.h"

#include "platform/job.h"
#include "platform/peek.h"

static uint32_t *interrupts_of(vm_thread thread) { return (uint32_t *)&vm_fiber_of(thread)[FIBER_INTERRUPTS]; }

uint32_t vm_ractor_of(vm_thread thread) {
  const uintptr_t *ractor = (const uintptr_t *)thread[THREAD_RACTOR];
  return (uintptr_t)ractor == vm_layout.main_ractor ? 0 : *(const uint32_t *)&ractor[RACTOR_ID];
}

bool vm_ractors_job_awaits(vm_thread thread) {
  return (__atomic_load_n(interrupts_of(thread), __ATOMIC_RELAXED) & JOB_INTERRUPT) != 0;
}

void vm_ractors_request_job(vm_thread thread) {
  job_request();
  __atomic_fetch_or(interrupts_of(thread), JOB_INTERRUPT, __ATOMIC_SEQ_CST);
}

// The lists can change during the walk. A removed link still leads back into its list, and its struct is freed only
// after a collection, which cannot begin until the caller reaches a safepoint.
void vm_ractors_each_thread(void (*visit)(VALUE thread)) {
  int steps = 0;
  uintptr_t ractors = vm_thread_of(rb_thread_current())[THREAD_VM] + (VM_RACTORS * sizeof ractors);
  for (uintptr_t at = peek_word(ractors, 0); at && at != ractors && steps++ < VM_LIST_LIMIT; at = peek_word(at, 0)) {
    uintptr_t ractor = at - (vm_layout.ractor_link_word * sizeof at);
    if (ractor == vm_layout.main_ractor) continue;
    uintptr_t head = ractor + (vm_layout.ractor_threads_word * sizeof at);
    for (uintptr_t each = peek_word(head, 0); each && each != head && steps++ < VM_LIST_LIMIT;
         each = peek_word(each, 0)) {
      if (peek_word(each, THREAD_RACTOR) == ractor) visit(peek_word(each, THREAD_OBJECT));
    }
  }
}
