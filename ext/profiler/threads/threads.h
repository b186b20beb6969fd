// A record for each Ruby thread while the sampler runs.
//
// Records are reused and never freed, so a signal handler, a GVL hook or the ticker can hold a stale pointer safely.
// Those may read only atomic fields, and never the Thread object, which the GC may be moving. Functions that are not
// marked "anywhere" need the GVL, and must not run beside another Ractor's collection.
#pragma once

#include <pthread.h>
#include <ruby.h>
#include <stdatomic.h>

#include "platform/vm_stack.h"
#include "threads/meters.h"
#include "threads/run_delay.h"
#include "threads/sampler_lock.h"
#include "threads/thread_state.h"
#include "unwind/captures.h"

// All fields but `state` are private to this module. They are in the header so that the GVL hooks can inline their
// accessors.
typedef struct tracked_thread {
  _Atomic VALUE thread;        // 0 while the record is free
  _Atomic vm_thread vm_thread; // likewise
  int64_t id;                  // the Thread's object_id; in another Ractor, an odd number
  uint32_t origin;             // a hash of where its block is written; 0 if it began before the sampler
  _Atomic uint32_t slot;       // the record's own number
  _Atomic uint32_t ractor;     // 0 in the main one
  struct tracked_thread *_Atomic next_in_bucket;
  void *copied_for;                 // in a copy: the one session that gets its samples
  _Atomic int session_count;        // of those that cover it
  _Atomic bool exited;              // it ended by an exception or a kill, which fires no THREAD_END
  _Atomic bool bound;               // whether `native` is where it runs
  _Atomic bool migrates;            // it shares native threads with others
  _Atomic pthread_t native;         // written before `bound`
  _Atomic cpu_handle handle;        // its CPU clock
  _Atomic cpu_handle native_clock;  // that of the native thread where it last ran, until another runs there
  _Atomic int64_t published_cpu_ns; // its own latest reading, for when others cannot read that clock
  thread_meters meters;
  run_delay run_delay;
  capture_list captures;      // C stacks of the signals that await a walk
  capture_list wait_captures; // C stacks of the signals during its current wait
  thread_states state;
} tracked_thread;

// Anywhere.
static inline VALUE thread_object(const tracked_thread *self) { return self->thread; }
static inline vm_thread thread_vm(const tracked_thread *self) { return self->vm_thread; }
static inline uint32_t thread_ractor(const tracked_thread *self) { return self->ractor; }
static inline int thread_session_count(const tracked_thread *self) { return self->session_count; }
static inline bool thread_has_exited(const tracked_thread *self) { return self->exited; }
static inline bool thread_is_bound(const tracked_thread *self) { return self->bound; }
static inline bool thread_migrates(const tracked_thread *self) { return self->migrates; }
static inline cpu_handle thread_clock(const tracked_thread *self) { return self->handle; }
static inline cpu_handle thread_native_clock(const tracked_thread *self) { return self->native_clock; }
static inline int64_t thread_published_cpu_ns(const tracked_thread *self) { return self->published_cpu_ns; }
static inline capture_list *thread_captures(tracked_thread *self) { return &self->captures; }
static inline capture_list *thread_wait_captures(tracked_thread *self) { return &self->wait_captures; }

static inline int64_t thread_id(const tracked_thread *self) { return self->id; }
static inline uint32_t thread_origin(const tracked_thread *self) { return self->origin; }
static inline uint32_t thread_slot(const tracked_thread *self) { return self->slot; }
static inline void *thread_copied_for(const tracked_thread *self) { return self->copied_for; }
static inline thread_meters *thread_meters_of(const tracked_thread *self) { return (thread_meters *)&self->meters; }
static inline run_delay *thread_run_delay(tracked_thread *self) { return &self->run_delay; }
static inline void thread_count_sessions(tracked_thread *self, int change) { self->session_count += change; }

// After SAMPLER_LOCK. False if this thread of another Ractor got past that just before the lock was turned on.
#define SAMPLER_LOCK_GUARDS(thread) (holds_lock || !thread_ractor(thread))

// At load. `on_native_exit` runs as a native thread that was bound ends, while its stack is still there.
void threads_init(void (*on_native_exit)(void *unused));

bool threads_share_native_threads(void);
void threads_mark(void);
size_t threads_bytes(void);
// Inside fork.
void threads_forget_captures(void);

// NULL at the limit of 65,536, or out of memory. Calls no Ruby.
tracked_thread *threads_add(VALUE thread, int64_t id, uint32_t origin, cpu_handle handle);
void threads_remove(tracked_thread *self);
void threads_clear(void);
// A copy that can be brought up to date for one session without changing the record. It has no C stacks.
void threads_copy(tracked_thread *copy, const tracked_thread *self, void *session);

// Anywhere. Slots count from 0; a free one gives NULL.
uint32_t threads_count(void);
uint32_t threads_slot_count(void);
tracked_thread *threads_at(uint32_t slot);
// Anywhere. The loop's body may add and remove threads.
tracked_thread *threads_after(const tracked_thread *previous);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define THREADS_EACH(name) for (tracked_thread *name = threads_after(NULL); name; name = threads_after(name))

// Anywhere. NULL for a thread that is not tracked; without the GVL, rarely also while another is being removed.
tracked_thread *threads_find(VALUE thread);
tracked_thread *threads_find_by_vm_thread(vm_thread thread);
// Anywhere. NULL until the thread is bound.
tracked_thread *threads_of_this_native_thread(void);
// Anywhere. It matches CPU clocks and does not ask Ruby, because before 3.3 a native thread that is between two Ruby
// threads still points to the freed one.
tracked_thread *threads_unbound_on_this_native_thread(void);
// Anywhere. Whether some thread that began before the sampler has yet to run.
bool threads_any_unbound(void);

// A Ruby thread goes on on this native thread, whose clock is then no longer that of the one that ran here before.
void threads_take_over_native_thread(void);
// On the thread itself: ties it to the calling native thread.
void threads_bind(tracked_thread *self);
// The calling thread's record, bound; NULL if it is not tracked.
tracked_thread *threads_current(void);
// The calling thread's Ractor, as `thread_ractor` would give it. 0 until threads of other Ractors are tracked.
uint32_t threads_current_ractor(void);
// Whether it is in another Ractor than the caller, so that it may be running and its objects may be changing.
static inline bool thread_is_parallel(const tracked_thread *self) { return self->ractor != threads_current_ractor(); }

// On the thread itself, without the GVL, as it ends with no THREAD_END event.
void threads_note_exit(tracked_thread *self);
// Whether that has happened since the last such call: in the main Ractor, or in the others.
bool threads_take_exits(bool in_main_ractor);

// On the thread itself, with or without the GVL.
int64_t threads_own_cpu_ns(tracked_thread *self);
// Anywhere. May be stale or unknown.
int64_t threads_other_cpu_ns(const tracked_thread *self);
// One of those two, by whether `self` is the calling thread.
int64_t threads_cpu_ns(tracked_thread *self);
// Anywhere, on each CPU tick, for `self` or for no tracked thread. It advances the clocks that depend on ticks.
void threads_note_cpu_tick(tracked_thread *self);
// Before the thread's meters are checked. Such clocks advance with SIGPROF or, without that, here.
void threads_advance_clock(tracked_thread *self);
