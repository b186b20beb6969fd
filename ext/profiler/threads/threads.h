// Keeps a record for each Ruby thread while the sampler runs.
//
// Records are reused and never freed, so a signal handler, a GVL hook or the ticker can safely hold a stale pointer.
// They may read only atomic fields, and never the Thread object, which the GC may be moving. Unless marked otherwise, a
// function needs the GVL, and must not run during another Ractor's collection.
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
  uint32_t origin;             // a hash of its block's location; 0 if it began before the sampler
  _Atomic uint32_t slot;       // the record's own index
  _Atomic uint32_t ractor;     // 0 in the main one
  struct tracked_thread *_Atomic next_in_bucket;
  void *copied_for;                 // in a copy: the one session that gets its samples
  _Atomic int session_count;        // how many sessions cover it
  _Atomic bool exited;              // it ended by an exception or a kill, which fires no THREAD_END
  _Atomic bool bound;               // whether `native` is where it runs
  _Atomic bool migrates;            // it shares native threads with others
  _Atomic pthread_t native;         // written before `bound`
  _Atomic cpu_handle handle;        // its CPU clock
  _Atomic cpu_handle native_clock;  // that of the native thread where it last ran, until another runs there
  _Atomic int64_t published_cpu_ns; // its own latest reading, for when others cannot read that clock
  thread_meters meters;
  run_delay run_delay;
  capture_list captures;      // C stacks from signals, until the Ruby stack is walked
  capture_list wait_captures; // C stacks from signals during its current wait
  thread_states state;
} tracked_thread;

// These accessors may run anywhere.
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

// Use it after SAMPLER_LOCK. It is false for a thread of another Ractor that passed SAMPLER_LOCK just before the lock
// was turned on.
#define SAMPLER_LOCK_GUARDS(thread) (holds_lock || !thread_ractor(thread))

// Call it once, at load. `on_native_exit` runs when a bound native thread ends, while its stack still exists.
void threads_init(void (*on_native_exit)(void *unused));

bool threads_share_native_threads(void);
void threads_mark(void);
size_t threads_bytes(void);
// Runs in the child, inside fork.
void threads_forget_captures(void);

// Returns NULL at the limit of 65,536 threads, or when out of memory. It calls no Ruby.
tracked_thread *threads_add(VALUE thread, int64_t id, uint32_t origin, cpu_handle handle);
void threads_remove(tracked_thread *self);
void threads_clear(void);
// Makes a copy that can be brought up to date for one session without changing the record. The copy has no C stacks.
void threads_copy(tracked_thread *copy, const tracked_thread *self, void *session);

// These three may run anywhere. Slots count from 0, and `threads_at` returns NULL for a free one.
uint32_t threads_count(void);
uint32_t threads_slot_count(void);
tracked_thread *threads_at(uint32_t slot);
// May run anywhere. The loop's body may add and remove threads.
tracked_thread *threads_after(const tracked_thread *previous);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define THREADS_EACH(name) for (tracked_thread *name = threads_after(NULL); name; name = threads_after(name))

// These two may run anywhere, and return NULL for a thread that is not tracked. Without the GVL, they can rarely miss a
// thread while another one is being removed.
tracked_thread *threads_find(VALUE thread);
tracked_thread *threads_find_by_vm_thread(vm_thread thread);
// May run anywhere. Returns NULL until the thread is bound.
tracked_thread *threads_of_this_native_thread(void);
// May run anywhere. It compares CPU clocks instead of asking Ruby, because before Ruby 3.3 a native thread that is
// between two Ruby threads still points to the freed one.
tracked_thread *threads_unbound_on_this_native_thread(void);
// May run anywhere. Returns whether some thread that began before the sampler has yet to run.
bool threads_any_unbound(void);

// Call it when a Ruby thread resumes on this native thread. The CPU clock then no longer belongs to the Ruby thread
// that ran here before.
void threads_take_over_native_thread(void);
// Runs on the thread itself, and binds its record to the calling native thread.
void threads_bind(tracked_thread *self);
// Returns the calling thread's record, after binding it if needed, or NULL if the thread is not tracked.
tracked_thread *threads_current(void);
// Returns the calling thread's Ractor, as `thread_ractor` would. It returns 0 until threads of other Ractors are
// tracked.
uint32_t threads_current_ractor(void);
// Returns whether the thread is in a different Ractor from the caller. If so, it may be running and its objects may be
// changing.
static inline bool thread_is_parallel(const tracked_thread *self) { return self->ractor != threads_current_ractor(); }

// Runs on the thread itself, without the GVL, when it ends with no THREAD_END event.
void threads_note_exit(tracked_thread *self);
// Returns whether a thread has ended in that way since the last call, either in the main Ractor or in the others.
bool threads_take_exits(bool in_main_ractor);

// Runs on the thread itself, with or without the GVL.
int64_t threads_own_cpu_ns(tracked_thread *self);
// May run anywhere. The result may be stale or CPU_UNKNOWN.
int64_t threads_other_cpu_ns(const tracked_thread *self);
// Calls one of the two functions above, depending on whether `self` is the calling thread.
int64_t threads_cpu_ns(tracked_thread *self);
// May run anywhere. Call it on each CPU tick, with NULL if the thread is not tracked. It advances the CPU clocks that
// depend on ticks.
void threads_note_cpu_tick(tracked_thread *self);
// Call it before the thread's meters are checked. It advances those clocks when there is no SIGPROF to do so.
void threads_advance_clock(tracked_thread *self);
