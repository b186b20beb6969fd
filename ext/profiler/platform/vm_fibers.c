#include "platform/vm_fibers.h"

#include "platform/peek.h"

vm_fiber vm_fiber_of_object(VALUE fiber) {
  const uintptr_t *data = RTYPEDDATA_DATA(fiber);
  return data ? data + vm_layout.context_word : NULL;
}

VALUE vm_fiber_object(vm_fiber fiber) { return fiber[vm_layout.object_word]; }
vm_thread vm_fiber_thread(vm_fiber fiber) { return (vm_thread)fiber[vm_layout.thread_word]; }
VALUE vm_scheduler_of(vm_thread thread) { return thread[vm_layout.scheduler_word]; }

// A fiber has few variables, so a linear search is enough, and we need not copy Ruby's hash function.
VALUE vm_fiber_local(vm_fiber fiber, ID key) {
  const fiber_variables *table = (const fiber_variables *)fiber[vm_layout.variables_word];
  for (int at = 0; table && at < table->capacity; at++) {
    if (table->items[at].key == key >> VARIABLE_KEY_SHIFT) return table->items[at].value;
  }
  return Qnil;
}

// The table lives as long as its fiber, but Ruby frees the items whenever it rehashes them. So a read counts only if
// the table still has those items afterwards, and agrees with them about their number.
__attribute__((no_sanitize("thread"))) VALUE vm_fiber_peek_local(vm_fiber fiber, ID key) {
  enum { ITEMS_PER_READ = 64, CAPACITY_LIMIT = 1024 };
  const volatile fiber_variables *table = (const fiber_variables *)fiber[vm_layout.variables_word];
  if (!table || table->count == 0) return Qnil;
  const fiber_variable *items = table->items;
  int capacity = table->capacity;
  if (capacity > CAPACITY_LIMIT) return Qundef;

  VALUE value = Qnil;
  int count = 0;
  for (int first = 0; first < capacity; first += ITEMS_PER_READ) {
    fiber_variable copy[ITEMS_PER_READ];
    int length = capacity - first < ITEMS_PER_READ ? capacity - first : ITEMS_PER_READ;
    if (!peek((uintptr_t)(items + first), copy, length * sizeof *copy)) return Qundef;
    for (int at = 0; at < length; at++) {
      count += copy[at].key != 0;
      if (copy[at].key == key >> VARIABLE_KEY_SHIFT) value = copy[at].value;
    }
  }
  return table->items == items && table->count == count ? value : Qundef;
}

static int depth_of(vm_fiber fiber) {
  const uintptr_t *end = (const uintptr_t *)fiber[FIBER_STACK] + fiber[FIBER_STACK_WORDS];
  if (!fiber[FIBER_STACK] || !fiber[FIBER_TOP_FRAME]) return 0;
  return (int)((end - (const uintptr_t *)fiber[FIBER_TOP_FRAME]) / vm_layout.frame_words) - 1;
}

bool vm_fiber_is_empty(vm_fiber fiber) { return depth_of(fiber) == 0; }

// The outermost frame is ignored, because a scheduler may wrap each task in a block of its own.
bool vm_fiber_was_left_by(vm_fiber fiber, VALUE receiver, int depth) {
  int inner_frames = depth_of(fiber) - 1;
  const uintptr_t *control = (const uintptr_t *)fiber[FIBER_TOP_FRAME];
  if (inner_frames <= 0 || (*(const uintptr_t *)control[CONTROL_ENVIRONMENT] & KIND_MASK) != KIND_C_METHOD)
    return false;
  for (int level = 0; level < depth && level < inner_frames; level++, control += vm_layout.frame_words) {
    if (control[CONTROL_SELF] == receiver) return true;
  }
  return false;
}
