#include "threads/gvl_yield.h"

#include <ruby/thread.h>
#include <ruby/version.h>
#include <stdatomic.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/gc_lock.h"
#include "platform/job.h"
#include "platform/native_thread.h"
#include "platform/wakeup.h"
#include "threads/helper_thread.h"

// The time slice of a busy thread while Native.hurrying runs.
#define HURRIED_SLICE_NS MILLISECOND_NS

// It lives on the machine stack of its thread, where the GC finds and pins the Thread.
typedef struct yielder {
  VALUE thread;
  struct yielder *next;
} yielder;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards `yielders`
static yielder *yielders;
static _Atomic bool wanted;

void gvl_yield_request(void) {
  GC_LOCK();
  wanted = true;
  job_request();
}

void gvl_yield_cancel(void) { wanted = false; }

// Runs without the GVL. From Ruby 3.3, the GVL goes straight to the next thread in the queue. On older versions that
// thread needs time to wake up.
static void *let_next_thread_run(void *unused) {
  if (RUBY_API_VERSION_CODE < 30300) nanosleep(&(struct timespec){.tv_nsec = 250 * MICROSECOND_NS}, NULL);
  return unused;
}

// Runs in the job, in any Ractor. It avoids rb_thread_schedule, which would also deliver a pending Thread#raise, and
// Ruby drops an exception inside a job. rb_thread_call_without_gvl2 handles no interrupts.
static void yield_if_wanted(void) {
  if (!wanted || !atomic_exchange(&wanted, false) || helper_thread_is(rb_thread_current())) return;
  pthread_mutex_lock(&lock);
  yielder self = {.thread = rb_thread_current(), .next = yielders};
  yielders = &self;
  pthread_mutex_unlock(&lock);

  rb_thread_call_without_gvl2(let_next_thread_run, NULL, NULL, NULL);

  pthread_mutex_lock(&lock);
  yielder **link = &yielders;
  while (*link != &self) link = &(*link)->next;
  *link = self.next;
  pthread_mutex_unlock(&lock);
}

bool gvl_yield_includes(VALUE thread) {
  pthread_mutex_lock(&lock);
  const yielder *found = yielders;
  while (found && found->thread != thread) found = found->next;
  pthread_mutex_unlock(&lock);
  return found != NULL;
}

// One native thread serves all callers of Native.hurrying. The GVL guards these fields.
static struct {
  int callers;
  bool started;
  pthread_t thread;
  wakeup done;
} hurry;

// Runs on that native thread.
static void *keep_requesting(void *unused) {
  while (!wakeup_wait(&hurry.done, clock_wall_ns() + HURRIED_SLICE_NS)) gvl_yield_request();
  return unused;
}

static void stop_requesting(void) {
  if (!hurry.started) return;
  hurry.started = false;
  wakeup_send(&hurry.done);
  pthread_join(hurry.thread, NULL);
  gvl_yield_cancel();
}

// The block may have forked. The child's count of callers was reset, so it must not be decremented.
static VALUE leave(VALUE pid) {
  if (NUM2PIDT(pid) == getpid() && --hurry.callers == 0) stop_requesting();
  return Qnil;
}

static VALUE hurrying(RB_UNUSED_VAR(VALUE self)) {
  if (hurry.callers++ == 0) {
    wakeup_init(&hurry.done);
    hurry.started = native_thread_start(&hurry.thread, keep_requesting, NULL) == 0;
  }
  return rb_ensure(rb_yield, Qnil, leave, PIDT2NUM(getpid()));
}

void gvl_yield_after_fork(void) {
  pthread_mutex_init(&lock, NULL);
  yielders = NULL;
  wanted = false;
  hurry.callers = 0;
  hurry.started = false;
}

// Ruby frees this object at shutdown. The thread must stop here too, because a fiber that is suspended inside the block
// never runs its `ensure`.
static void shut_down(RB_UNUSED_VAR(void *data)) { stop_requesting(); }

void gvl_yield_define(VALUE native) {
  static const rb_data_type_t root_type = {
      .wrap_struct_name = "Profiler::Native::Hurry",
      .function = {.dfree = shut_down},
      .flags = RUBY_TYPED_FREE_IMMEDIATELY,
  };
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root_type, &hurry));
  job_follow_with(yield_if_wanted);
  rb_define_singleton_method(native, "hurrying", hurrying, 0);
}
