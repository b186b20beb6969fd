// What this Ruby can do, and the few things that have to be asked of it in Ruby.
#pragma once

#include <ruby.h>
#include <stdbool.h>

// Ruby 3.2 and later tell us when a thread releases and takes the GVL. On 3.1 the ticker looks instead.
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

// They also tell a GVL hook which thread it is about. Ruby 3.2 calls each hook on that thread instead.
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

// At load.
void vm_init(void);
// Anywhere. False on a Ruby that is newer than any that we test. Only the public API may be used there, since no
// experiment can foresee how its structs or its JIT will differ.
bool vm_is_known(void);

// With the GVL. Ruby's own walk, leaf first. `thread` is nil for the calling one. -1 where it cannot walk another.
int vm_profile_frames(VALUE thread, int limit, VALUE *handles, int *lines);

// Whether threads other than the main one move between native threads (RUBY_MN_THREADS=1).
bool vm_shares_native_threads(void);
bool vm_uses_zjit(void);
// True before Ruby 3.3, once there are other Ractors. A collection by one of them then does not wait for the RESUMED
// hook, which must touch neither the heap nor anything that we mark. And it asks only one of our threads to stop: if
// that one is just going to sleep, the collection waits until it wakes.
bool vm_has_loose_barrier(void);

// The functions below need the GVL and call Ruby, so they can switch threads and raise. Never use them in the job.

// Calls a core method as it was when the extension was loaded, so that a subclass or a test's stub is never reached.
// vm.c lists the methods. It gives nil for one that this Ruby lacks. The program may have redefined a method even
// earlier, so check the type of the answer.
VALUE vm_ask(VALUE receiver, const char *method);
// Whether the class or module has a method of that name, of any visibility.
bool vm_has_method(VALUE owner, ID name);

// Before Ruby 3.3, a new thread takes the GVL before it has a stack to walk. True until it has one.
bool vm_thread_has_yet_to_begin(VALUE thread);
// The text in UTF-8 as far as it converts. Bytes that do not are left for the document to replace.
VALUE vm_utf8(VALUE text);
