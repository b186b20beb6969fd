#include "attach/responder.h"

#include <pthread.h>
#include <string.h>

#include "platform/vm.h"
#include "threads/gvl_yield.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the next four
static bool retired;
static bool asleep;
// A copy of the responder's Thread object, which is only a pointer to the VM's struct. The object itself cannot be read
// without the GVL, because compaction makes the heap's pages unreadable.
static struct RTypedData sleeper_copy;
// This is that copy or, on a Ruby whose object layout we do not know, the Thread itself.
static VALUE sleeper;

static void set_asleep(bool value) {
  pthread_mutex_lock(&lock);
  if (value) memcpy(&sleeper_copy, RTYPEDDATA(rb_thread_current()), sizeof sleeper_copy);
  if (value) sleeper = vm_is_known() ? (VALUE)&sleeper_copy : rb_thread_current();
  asleep = value;
  pthread_mutex_unlock(&lock);
}

static VALUE sleep_deadly(VALUE unused) {
  set_asleep(true);
  gvl_yield_cancel();
  rb_thread_sleep_deadly();
  return unused;
}

static VALUE note_awake(VALUE unused) {
  set_asleep(false);
  return unused;
}

void responder_sleep(void) { rb_ensure(sleep_deadly, Qnil, note_awake, Qnil); }

// Ruby documents rb_thread_wakeup_alive only for callers that hold the GVL. It interrupts the sleeper, under the same
// locks that Ruby's timer thread uses for that, and then marks it as runnable. The sleeper can check its status between
// those two steps and go back to sleep, so the second call interrupts it again.
static void wake_sleeper(void) {
  for (int call = 0; call < 2; call++) rb_thread_wakeup_alive(sleeper);
}

void responder_wake(bool hurry) {
  pthread_mutex_lock(&lock);
  if (asleep && !retired) wake_sleeper();
  if (hurry && !retired) gvl_yield_request();
  pthread_mutex_unlock(&lock);
}

void responder_retire(void) {
  pthread_mutex_lock(&lock);
  retired = true;
  gvl_yield_cancel();
  pthread_mutex_unlock(&lock);
}

void responder_forget_parent(void) {
  pthread_mutex_init(&lock, NULL);
  retired = asleep = false;
}
