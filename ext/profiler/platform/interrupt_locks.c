#include "platform/interrupt_locks.h"

#include <pthread.h>

#include "platform/vm_layout.h"

#if INTERRUPT_LOCKS_OUTLIVE_FORK

// Ruby 3.4 exports this, but no public header declares it.
int ruby_thread_has_gvl_p(void);

void interrupt_locks_forget_parent(void) {
  // If C code forks without the GVL, the list may be half changed. Such a child cannot run Ruby anyway.
  if (!vm_layout.has_interrupt_locks || !ruby_thread_has_gvl_p()) return;
  vm_thread own = vm_thread_of(rb_thread_current());
  // The list is circular, and one of its links is the head in the Ractor's struct, which is not a thread.
  for (vm_thread each = (vm_thread)*own; each != own; each = (vm_thread)*each) {
    if (each[THREAD_RACTOR] != own[THREAD_RACTOR] || each[THREAD_VM] != own[THREAD_VM]) continue;
    pthread_mutex_init((pthread_mutex_t *)&each[vm_layout.interrupt_lock_word], NULL);
  }
}

#else

void interrupt_locks_forget_parent(void) {}

#endif
