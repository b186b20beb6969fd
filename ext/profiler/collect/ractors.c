#include "collect/ractors.h"

#include "collect/lifetimes.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "platform/vm_ractors.h"
#include "platform/vm_survey.h"

static _Atomic bool is_possible;

bool ractors_are_sampled(void) { return is_possible && snapshots_are_on(); }

static bool is_in_main_ractor(VALUE thread) { return vm_ractor_of(vm_thread_of(thread)) == 0; }

void ractors_on_new_thread(VALUE thread) {
  if (!ractors_are_sampled() || is_in_main_ractor(thread)) return;
  if (is_in_main_ractor(rb_thread_current())) sampler_lock_turn_on();
  // Otherwise the sampler is just starting, and `discover` will find the thread.
  if (!sampler_lock_is_on) return;
  SAMPLER_LOCK();
  // These have no THREAD_END hook, and the main Ractor may sleep while any number of them end.
  if (threads_take_exits(false)) {
    THREADS_EACH(each) {
      if (thread_ractor(each) && thread_has_exited(each)) lifetimes_reap(each);
    }
  }
  lifetimes_track_in_ractor(thread, GVL_WANTED);
}

// It is taken to wait. If it runs, it soon runs the job, which ends that wait.
static void track_earlier(VALUE thread) {
  sampler_lock_turn_on();
  SAMPLER_LOCK();
  if (threads_find(thread)) return;
  lifetimes_track_in_ractor(thread, GVL_RELEASED);
  vm_ractors_request_job(vm_thread_of(thread));
}

static void prepare(const session *added) {
  if (added->exact && vm_survey_passes()) is_possible = vm_ractors_survey_passes();
}

static void discover(RB_UNUSED_VAR(const session *changed)) {
  if (sessions_active && ractors_are_sampled()) vm_ractors_each_thread(track_earlier);
}

// A session with `exact: false` keeps new threads from being tracked until it stops.
const source ractors_source = {.prepare = prepare, .discover = discover, .stop = discover};
