#include "platform/vm_locks.h"

#include <pthread.h>
#include <string.h>

#include "platform/peek.h"
#include "platform/vm_stack.h"

enum {
  MUTEX_OWNER = 0,    // a pointer to the fiber until Ruby 3.4, and then a serial number
  MONITOR_WORDS = 3,  // a count, an owner and a Mutex
  CONTEXT_WORDS = 12, // how far to search an execution context for the value that a Mutex stores
  PLACE_DEPTH = 8,    // enough to get from Mutex#sleep to the code that waits
};

static const rb_data_type_t *_Atomic mutex_type, *_Atomic monitor_type;
static int owner_word; // in an execution context
static int mutex_word; // in a Monitor
static ID sleep_id;

static const rb_data_type_t *type_of(VALUE object) {
  return RB_TYPE_P(object, T_DATA) && RTYPEDDATA_P(object) ? RTYPEDDATA_TYPE(object) : NULL;
}

static const uintptr_t *words_of(VALUE object) { return rb_check_typeddata(object, type_of(object)); }
static bool is_lock_type(const rb_data_type_t *type) { return type && (type == mutex_type || type == monitor_type); }

static void survey_mutex(void) {
  VALUE mutex = rb_mutex_new();
  if (words_of(mutex)[MUTEX_OWNER] != 0 || !RTEST(rb_mutex_trylock(mutex))) return;
  vm_fiber own = vm_fiber_of(vm_thread_of(rb_thread_current()));
  uintptr_t owner = words_of(mutex)[MUTEX_OWNER];
  rb_mutex_unlock(mutex);
  for (int at = CONTEXT_WORDS; owner && at > FIBER_INTERRUPTS; at--) {
    if (own[at] == owner) owner_word = at;
  }
  sleep_id = rb_intern("sleep");
  if (owner_word) mutex_type = type_of(mutex);
}

static void survey_monitor(void) {
  ID name = rb_intern("Monitor");
  if (!rb_const_defined_at(rb_cObject, name) || !NIL_P(rb_autoload_p(rb_cObject, name))) return;
  VALUE klass = rb_const_get_at(rb_cObject, name);
  if (!RB_TYPE_P(klass, T_CLASS) || !rb_get_alloc_func(klass)) return;
  VALUE monitor = rb_obj_alloc(klass);
  if (!type_of(monitor) || strcmp(type_of(monitor)->wrap_struct_name, "monitor") != 0) return;
  for (int at = 0; at < MONITOR_WORDS; at++) {
    VALUE word = words_of(monitor)[at];
    if (RB_SPECIAL_CONST_P(word) || !vm_locks_peek_is_lock(word)) continue;
    mutex_word = at;
    monitor_type = type_of(monitor);
  }
}

void vm_locks_survey(void) {
  if (!vm_layout.has_stacks) return;
  if (!mutex_type) survey_mutex();
  if (mutex_type && !monitor_type) survey_monitor();
}

uintptr_t vm_locks_id_of(vm_fiber fiber) { return mutex_type ? fiber[owner_word] : 0; }

uintptr_t vm_locks_owner_of(VALUE lock) {
  return words_of(type_of(lock) == monitor_type ? words_of(lock)[mutex_word] : lock)[MUTEX_OWNER];
}

// Returns NULL past the outermost frame, and for a fiber without a stack. The ticker calls it too, while the thread may
// be running.
__attribute__((no_sanitize("thread"))) static const uintptr_t *control_at(vm_fiber fiber, int level) {
  const uintptr_t *start = fiber ? (const uintptr_t *)fiber[FIBER_STACK] : NULL;
  const uintptr_t *top = start ? (const uintptr_t *)fiber[FIBER_TOP_FRAME] : NULL;
  if (!top || top < start) return NULL;
  const uintptr_t *control = top + ((ptrdiff_t)level * vm_layout.frame_words);
  return control + vm_layout.frame_words < start + fiber[FIBER_STACK_WORDS] ? control : NULL;
}

static ID method_of(const uintptr_t *control) {
  VALUE method = ((const VALUE *)control[CONTROL_ENVIRONMENT])[ENVIRONMENT_METHOD];
  bool is_method =
      RB_TYPE_P(method, T_IMEMO) && ((RBASIC(method)->flags >> RUBY_FL_USHIFT) & INTERNAL_TYPE_MASK) == TYPE_METHOD;
  return is_method ? ((const ID *)method)[METHOD_CALLED_ID] : 0;
}

lock_frame vm_locks_innermost(vm_fiber fiber, int depth) {
  const uintptr_t *control = NULL;
  for (int level = 0; level < depth && (control = control_at(fiber, level)); level++) {
    VALUE receiver = control[CONTROL_SELF];
    if (is_lock_type(type_of(receiver))) return (lock_frame){receiver, method_of(control) == sleep_id};
  }
  return (lock_frame){0};
}

int vm_locks_receivers(vm_fiber fiber, VALUE *receivers, int limit) {
  int count = 0;
  for (const uintptr_t *control = NULL; count < limit && (control = control_at(fiber, count)); count++) {
    receivers[count] = control[CONTROL_SELF];
  }
  return count;
}

ID vm_locks_top_method(vm_fiber fiber) {
  const uintptr_t *control = control_at(fiber, 0);
  return control ? method_of(control) : 0;
}

// These two read the stack of a thread that may have started running again, so their results are checked later.

__attribute__((no_sanitize("thread", "address"))) VALUE vm_locks_top_receiver(vm_fiber fiber) {
  const uintptr_t *control = control_at(fiber, 0);
  return control ? control[CONTROL_SELF] : Qnil;
}

__attribute__((no_sanitize("thread", "address"))) uint64_t vm_locks_place(vm_fiber fiber) {
  uint64_t hash = 1;
  const uintptr_t *control = NULL;
  for (int level = 0; level < PLACE_DEPTH && (control = control_at(fiber, level)); level++) {
    hash = (hash ^ control[CONTROL_PC]) * UINT64_C(0x9E3779B97F4A7C15);
  }
  return hash;
}

bool vm_locks_peek_is_lock(VALUE object) {
  struct RTypedData copy;
  return !RB_SPECIAL_CONST_P(object) && peek(object, &copy, sizeof copy) && is_lock_type(type_of((VALUE)&copy));
}

// Ruby 3.1's struct for the GVL has the holder, then a pthread mutex, then the head of this list.
int vm_locks_gvl_queue(uintptr_t *links, int limit) {
  uintptr_t head =
      vm_layout.main_ractor + ((vm_layout.gvl_holder_word + 1) * sizeof(uintptr_t)) + sizeof(pthread_mutex_t);
  int count = 0;
  for (uintptr_t at = __atomic_load_n((uintptr_t *)head, __ATOMIC_RELAXED); at && at != head && count < limit;) {
    links[count++] = at;
    uintptr_t next = peek_word(at, 0);
    at = next == at ? 0 : next; // a link that was just removed points to itself
  }
  return count;
}
