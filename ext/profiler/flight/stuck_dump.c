#include "flight/stuck_dump.h"

#include "flight/stack_text.h"
#include "platform/vm_threads.h"
#include "pprof/encoder.h"
#include "store/label_names.h"

enum { THREAD_LIMIT = 1024 };

typedef struct {
  vm_thread threads[THREAD_LIMIT];
  vm_thread waiters[THREAD_LIMIT];
  stack_text stacks[THREAD_LIMIT];
  int count, waiter_count;
  vm_thread holder;
} dump;

static void add_thread(const dump *self, int index, document *target) {
  const stack_text *stack = &self->stacks[index];
  bool waits = false;
  for (int at = 0; at < self->waiter_count; at++) waits |= self->waiters[at] == stack->thread;
  document_label labels[] = {stack_text_number(target, LABEL_KEY_TEXTS[KEY_THREAD_ID], index + 1),
                             stack_text_label(target, "gvl", stack->thread == self->holder ? "held" : "awaited")};
  stack_text_add_sample(stack, target, STACK_TEXT_DEPTH, &(int64_t){1}, labels,
                        waits || stack->thread == self->holder ? 2 : 1);
}

static bool describe(dump *self, document *target) {
  self->holder = vm_threads_gvl_holder();
  self->count = vm_threads_list(self->threads, THREAD_LIMIT);
  self->waiter_count = vm_threads_gvl_waiters(self->waiters, THREAD_LIMIT);
  for (int at = 0; at < self->count; at++) self->stacks[at].thread = self->threads[at];
  document_add_sample_type(target, "samples", "count");

  bool has_holder = false;
  stack_text_read(self->stacks, self->count);
  for (int at = 0; at < self->count; at++) {
    if (self->stacks[at].is_helper) continue;
    has_holder |= self->threads[at] == self->holder && self->stacks[at].hash;
    add_thread(self, at, target);
  }
  stack_text_release();
  return has_holder;
}

bool stuck_dump_take(buffer *pprof) {
  dump *self = calloc(1, sizeof *self);
  document *target = document_new();
  bool taken = self && target && describe(self, target) && !document_failed(target) && document_encode(target, pprof);
  if (target) document_free(target);
  free(self);
  return taken;
}
