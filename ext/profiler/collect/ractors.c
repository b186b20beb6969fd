#include "collect/ractors.h"

#include "collect/lifetimes.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/vm_ractors.h"

static bool is_in_main_ractor(VALUE thread) { return vm_ractor_of(vm_thread_of(thread)) == 0; }

// Threads of other Ractors have no THREAD_END hook, so they are reaped here. Returns whether any are left.
static bool reap_ended(void) {
  bool any_left = false;
  THREADS_EACH(each) {
    if (thread_ractor(each) && thread_has_exited(each)) lifetimes_reap(each);
    any_left |= thread_object(each) && thread_ractor(each);
  }
  return any_left;
}

void ractors_on_new_thread(VALUE thread) {
  if (!vm_ractors_are_read() || is_in_main_ractor(thread)) return;
  if (is_in_main_ractor(rb_thread_current())) sampler_lock_is_on = true;
  // If the lock is still off, the sampler is just starting, and `discover` will find the thread.
  if (!sampler_lock_is_on) return;
  SAMPLER_LOCK();
  if (!sampler_lock_is_on) return;
  // The main Ractor may sleep while any number of these threads end, so they are reaped here too.
  if (threads_take_exits(false)) reap_ended();
  lifetimes_track_in_ractor(thread, GVL_WANTED);
}

// The thread is assumed to be waiting. If it is running, it soon runs the job, which ends that wait.
static void track_earlier(VALUE thread) {
  sampler_lock_is_on = true;
  SAMPLER_LOCK();
  if (threads_find(thread)) return;
  lifetimes_track_in_ractor(thread, GVL_RELEASED);
  vm_ractors_request_job(vm_thread_of(thread));
}

static void discover(RB_UNUSED_VAR(const session *changed)) {
  if (sessions_active && vm_ractors_are_read()) vm_ractors_each_thread(track_earlier);
}

// The lock slows every GVL switch, so it is turned off when the last thread that needs it has ended.
static void poll_ended(RB_UNUSED_VAR(bool in_job)) {
  SAMPLER_LOCK();
  if (holds_lock && !ruby_stack_check() && !reap_ended()) sampler_lock_is_on = false;
}

// A session with `exact: false` keeps new threads from being tracked until it stops.
static void stop(const session *removed) {
  discover(removed);
  poll_ended(false);
}

const source ractors_source = {.discover = discover, .stop = stop, .poll = poll_ended};
