// Says which features this Ruby has, and wraps the few queries that need a call to a Ruby method.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// Ruby 3.2 and later call a hook when a thread releases or takes the GVL. On 3.1 the ticker polls the threads instead.
#ifdef HAVE_RB_INTERNAL_THREAD_ADD_EVENT_HOOK
#define VM_HAS_GVL_HOOKS 1
#else
#define VM_HAS_GVL_HOOKS 0
#endif

// From Ruby 3.3 on, the public API can walk another thread's stack.
#ifdef HAVE_RB_PROFILE_THREAD_FRAMES
#define VM_WALKS_OTHER_THREADS 1
#else
#define VM_WALKS_OTHER_THREADS 0
#endif

// Those Rubies also tell a GVL hook which thread the event is about. Ruby 3.2 calls each hook on that thread instead.
#define VM_NAMES_EVENT_THREADS VM_WALKS_OTHER_THREADS
#if VM_NAMES_EVENT_THREADS
#define VM_EVENT_THREAD(data) ((data)->thread)
#else
#define VM_EVENT_THREAD(data) ((void)(data), Qfalse)
#endif

// The number that Ractor#inspect shows for the main Ractor.
enum { MAIN_RACTOR_ID = 1 };

// The parameters of an event hook, which need not use them.
#define VM_HOOK_PARAMETERS                                                                                             \
  RB_UNUSED_VAR(rb_event_flag_t event), RB_UNUSED_VAR(VALUE data), RB_UNUSED_VAR(VALUE self),                          \
      RB_UNUSED_VAR(ID method), RB_UNUSED_VAR(VALUE owner)

// Call it once, at load.
void vm_init(void);
// May run anywhere. Returns false on a Ruby that is newer than any that we test. Only the public API may be used there,
// because no run-time check can foresee how its structs or its JIT will differ.
bool vm_is_known(void);

// Needs the GVL. Walks a stack with Ruby's public API, leaf first, and returns its depth. Pass nil as `thread` for the
// calling thread. Returns -1 for another thread if this Ruby cannot walk it.
int vm_profile_frames(VALUE thread, int limit, VALUE *handles, int *lines);

// Returns whether threads other than the main one move between native threads (RUBY_MN_THREADS=1).
bool vm_shares_native_threads(void);
bool vm_uses_zjit(void);
// Returns true before Ruby 3.3, once there are other Ractors. Their collections then do not wait for the RESUMED hook,
// so that hook must touch neither the heap nor anything that we mark. Such a collection also asks only one thread of
// our Ractor to stop. If that thread is just going to sleep, the collection waits until it wakes.
bool vm_has_loose_barrier(void);

// The functions below need the GVL and call Ruby, so they can switch threads and raise. Never use them in the job.

// Calls a core method as it was defined when the extension loaded, which bypasses subclasses and test stubs. vm.c lists
// the methods. Returns nil if this Ruby lacks the method. The program may have redefined it even before we loaded, so
// check the type of the result.
VALUE vm_ask(VALUE receiver, const char *method);
// Returns whether the class or module has a method of that name, of any visibility.
bool vm_has_method(VALUE owner, ID name);

// Before Ruby 3.3, a new thread takes the GVL before it has a stack to walk. This returns true until it has one.
bool vm_thread_has_yet_to_begin(VALUE thread);
// Converts the text to UTF-8 as far as possible. The document replaces any invalid bytes that are left.
VALUE vm_utf8(VALUE text);
