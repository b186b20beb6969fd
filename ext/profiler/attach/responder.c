#include "attach/responder.h"

#include <pthread.h>
#include <ruby/thread.h>
#include <ruby/version.h>
#include <stdatomic.h>
#include <string.h>

#include "platform/clock.h"
#include "platform/job.h"
#include "threads/helper_thread.h"

// Lives on the machine stack of its thread, where the GC finds and pins the Thread.
typedef struct yielder {
  VALUE thread;
  struct yielder *next;
} yielder;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the next four
static bool retired;
static bool asleep;
// A copy of the responder's Thread object, which is only a pointer to the VM's struct. The object itself cannot be read
// without the GVL, because compaction makes the heap's pages unreadable.
static struct RTypedData sleeper;
static yielder *yielders;
static _Atomic bool yield_wanted;

static void set_asleep(bool value) {
  pthread_mutex_lock(&lock);
  if (value) memcpy(&sleeper, RTYPEDDATA(rb_thread_current()), sizeof sleeper);
  asleep = value;
  pthread_mutex_unlock(&lock);
}

static VALUE sleep_deadly(VALUE unused) {
  set_asleep(true);
  yield_wanted = false;
  rb_thread_sleep_deadly();
  return unused;
}

static VALUE note_awake(VALUE unused) {
  set_asleep(false);
  return unused;
}

void responder_sleep(void) { rb_ensure(sleep_deadly, Qnil, note_awake, Qnil); }

// Ruby documents rb_thread_wakeup_alive for threads that hold the GVL. It interrupts the sleeper, under the locks with
// which Ruby's own timer thread does that, and then marks it as runnable. A quick sleeper can look at its mark between
// the two and sleep on, so the second call interrupts it again.
static void wake_sleeper(void) {
  for (int call = 0; call < 2; call++) rb_thread_wakeup_alive((VALUE)&sleeper);
}

void responder_wake(bool hurry) {
  pthread_mutex_lock(&lock);
  if (asleep && !retired) wake_sleeper();
  if (hurry && !retired) {
    yield_wanted = true;
    job_request();
  }
  pthread_mutex_unlock(&lock);
}

void responder_retire(void) {
  pthread_mutex_lock(&lock);
  retired = true;
  yield_wanted = false;
  pthread_mutex_unlock(&lock);
}

// Without the GVL. Ruby 3.3 hands it straight to the next in line. Before that, the next needs time to wake up.
static void *let_next_thread_run(void *unused) {
  if (RUBY_API_VERSION_CODE < 30300) nanosleep(&(struct timespec){.tv_nsec = 250 * MICROSECOND_NS}, NULL);
  return unused;
}

// The job, in any Ractor. rb_thread_schedule would also run a pending Thread#raise, which Ruby drops inside a job.
// This way of releasing the GVL runs no interrupts.
static void yield_if_wanted(void) {
  if (!yield_wanted || !atomic_exchange(&yield_wanted, false) || helper_thread_is(rb_thread_current())) return;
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

bool responder_is_yielding(VALUE thread) {
  pthread_mutex_lock(&lock);
  const yielder *found = yielders;
  while (found && found->thread != thread) found = found->next;
  pthread_mutex_unlock(&lock);
  return found != NULL;
}

void responder_forget_parent(void) {
  pthread_mutex_init(&lock, NULL);
  retired = asleep = false;
  yield_wanted = false;
  yielders = NULL;
}

void responder_init(void) { job_follow_with(yield_if_wanted); }
