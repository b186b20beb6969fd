#include "platform/job.h"

#include <errno.h>
#include <ruby.h>
#include <ruby/debug.h>
#include <stdatomic.h>

#include "platform/peek.h"

static void (*job)(void);
static void (*follower)(void);

void job_follow_with(void (*run)(void)) { follower = run; }

// errno is preserved because a safepoint can lie between a system call and the check of its errno. The job is skipped
// when the stack is nearly full, because a stack overflow inside a job bypasses the program's own `rescue`.
static void run_job(RB_UNUSED_VAR(void *unused)) {
  int saved_errno = errno;
  if (!ruby_stack_check()) {
    job();
    if (follower) follower();
  }
  errno = saved_errno;
}

#ifdef HAVE_RB_POSTPONED_JOB_PREREGISTER

static rb_postponed_job_handle_t handle;

void job_init(void (*run)(void)) {
  job = run;
  handle = rb_postponed_job_preregister(0, run_job, NULL);
  if (handle == POSTPONED_JOB_HANDLE_INVALID) rb_raise(rb_eLoadError, "profiler: Ruby has no postponed job slot left");
}

void job_request(void) { rb_postponed_job_trigger(handle); }

void job_forget_parent(void) {}

#else

// Before Ruby 3.3, the queue publishes a slot before it fills it (Ruby bug 19991), so we make one request at a time.
static atomic_flag requesting = ATOMIC_FLAG_INIT;

// That race can also call the slot's previous function with our argument. The previous function is usually the GC's job
// for finalizers, which expects the GC's own struct, so we use that struct as our argument too.
static void *collector;

// Ruby 3.1 and 3.2 export it for MJIT.
extern const uintptr_t *ruby_current_vm_ptr __attribute__((visibility("default")));

static size_t gc_stat(const char *name) { return rb_gc_stat(ID2SYM(rb_intern(name))); }

// Searches the VM's struct for its pointer to the GC's struct. That one begins with the malloc limit, and also holds
// the count of allocated objects.
static void *find_collector(void) {
  enum { VM_WORDS = 512, COLLECTOR_WORDS = 16 };
  size_t limit = gc_stat("malloc_increase_bytes_limit");
  size_t allocated = gc_stat("total_allocated_objects");
  for (int at = 0; at < VM_WORDS; at++) {
    uintptr_t words[COLLECTOR_WORDS];
    if (!peek(ruby_current_vm_ptr[at], words, sizeof words) || words[0] != limit) continue;
    for (int each = 1; each < COLLECTOR_WORDS; each++) {
      bool counts_objects = words[each] >= allocated && words[each] <= gc_stat("total_allocated_objects");
      if (counts_objects) return (void *)ruby_current_vm_ptr[at];
    }
  }
  return NULL;
}

static void do_nothing(void *unused) { (void)unused; }

void job_init(void (*run)(void)) {
  job = run;
  collector = find_collector();
  // A thread that loses the race calls the slot's previous function, so that must not be NULL.
  for (int slot = 0; slot < 8; slot++) rb_postponed_job_register(0, do_nothing, collector);
}

void job_request(void) {
  if (atomic_flag_test_and_set(&requesting)) return;
  rb_postponed_job_register_one(0, run_job, collector);
  atomic_flag_clear(&requesting);
}

void job_forget_parent(void) { atomic_flag_clear(&requesting); }

#endif
