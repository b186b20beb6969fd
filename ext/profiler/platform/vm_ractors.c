#include "platform/vm_ractors.h"

#include <ruby/ractor.h>

#include "platform/job.h"
#include "platform/peek.h"
#include "platform/vm.h"

// The words at the start of Ruby's structs. A thread begins with its link in the list of its Ractor's threads.
enum { THREAD_OBJECT = 2, THREAD_RACTOR, THREAD_VM };
enum { RACTOR_OBJECT, RACTOR_ID };
enum { VM_RACTORS = 1, FIBER_INTERRUPTS = 4, JOB_INTERRUPT = 0x04 };
enum { RACTOR_BYTES = 4096, LIST_LIMIT = 1 << 20 };

static _Atomic uintptr_t main_ractor;
// In a Ractor's struct: its link in the VM's list, and the head of its own list of threads.
static uintptr_t link_offset;
static uintptr_t threads_offset;

static uintptr_t word_at(uintptr_t base, int index) {
  uintptr_t word = 0;
  return peek(&(peeker){0}, base + (index * sizeof word), &word) ? word : 0;
}

static uintptr_t next_of(uintptr_t link) { return word_at(link, 0); }
static uint32_t id_of(uintptr_t ractor) { return *(const uint32_t *)((const uintptr_t *)ractor + RACTOR_ID); }
static uint32_t *interrupts_of(vm_thread thread) { return (uint32_t *)&vm_fiber_of(thread)[FIBER_INTERRUPTS]; }
static vm_thread current(void) { return vm_thread_of(rb_thread_current()); }
static uintptr_t ractor_list(void) { return current()[THREAD_VM] + (VM_RACTORS * sizeof(uintptr_t)); }

uint32_t vm_ractor_of(vm_thread thread) {
  return thread[THREAD_RACTOR] == main_ractor ? 0 : id_of(thread[THREAD_RACTOR]);
}

bool vm_ractors_job_awaits(vm_thread thread) {
  return (__atomic_load_n(interrupts_of(thread), __ATOMIC_RELAXED) & JOB_INTERRUPT) != 0;
}

void vm_ractors_request_job(vm_thread thread) {
  job_request();
  __atomic_fetch_or(interrupts_of(thread), JOB_INTERRUPT, __ATOMIC_SEQ_CST);
}

// The lists can change meanwhile. A link that is taken out still leads back into its list, and its struct is freed only
// after a collection, which cannot begin until the caller reaches a safepoint.
void vm_ractors_each_thread(void (*visit)(VALUE thread)) {
  int steps = 0;
  for (uintptr_t at = next_of(ractor_list()); at && at != ractor_list() && steps++ < LIST_LIMIT; at = next_of(at)) {
    uintptr_t ractor = at - link_offset;
    if (ractor == main_ractor) continue;
    uintptr_t head = ractor + threads_offset;
    for (uintptr_t each = next_of(head); each && each != head && steps++ < LIST_LIMIT; each = next_of(each)) {
      if (word_at(each, THREAD_RACTOR) == ractor) visit(word_at(each, THREAD_OBJECT));
    }
  }
}

// Where the list that goes through `start` enters the main Ractor's struct, or 0.
static uintptr_t offset_in_main_ractor(uintptr_t start) {
  int steps = 0;
  for (uintptr_t at = next_of(start); at && at != start && steps++ < LIST_LIMIT; at = next_of(at)) {
    bool is_thread = word_at(at, THREAD_RACTOR) == main_ractor && word_at(at, THREAD_VM) == current()[THREAD_VM];
    if (!is_thread && at - main_ractor < RACTOR_BYTES) return at - main_ractor;
  }
  return 0;
}

static bool request_sets_interrupt(void) {
  rb_thread_check_ints();
  if (vm_ractors_job_awaits(current())) return false;
  job_request();
  return vm_ractors_job_awaits(current());
}

bool vm_ractors_survey_passes(void) {
  static bool passed;
  if (!VM_NAMES_EVENT_THREADS) return false;
  main_ractor = current()[THREAD_RACTOR]; // after a fork, it is the one that forked
  if (passed) return true;
  if (current()[THREAD_OBJECT] != rb_thread_current() ||
      word_at(main_ractor, RACTOR_OBJECT) != rb_funcall(rb_cRactor, rb_intern("current"), 0) ||
      id_of(main_ractor) != MAIN_RACTOR_ID) {
    return false;
  }
  link_offset = offset_in_main_ractor(ractor_list());
  threads_offset = offset_in_main_ractor((uintptr_t)current());
  return passed = link_offset && threads_offset && request_sets_interrupt();
}
