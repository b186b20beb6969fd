#include "collect/native_ticks.h"

#include <signal.h>

#include "collect/source.h"
#include "trigger/cpu_timer.h"

enum { CLOCK_SLOTS = 1024, LONGEST_GAP_PERIODS = 32 };

static _Atomic bool wanted;
static capture_list others;
static _Atomic int64_t lost;

#ifdef HAVE_NATIVE_FRAMES

// Ruby handles stack overflows on the alternate signal stack, which is too small for the unwinder as well.
static bool on_alternate_stack(const ucontext_t *context) {
  return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
}

// On a crowded machine signals arrive at uneven gaps, so a tick's weight is the CPU time that its thread has used since
// the previous tick. Two threads can hash to one slot and spoil each other's readings. The weight is then one period.
static int64_t weigh_tick(void) {
  static _Atomic int64_t last_cpu_ns[CLOCK_SLOTS];
  pthread_t self = pthread_self();
  int64_t cpu_ns = cpu_clock_own_ns();
  int64_t gap_ns = cpu_ns - atomic_exchange(&last_cpu_ns[table_hash(&self, sizeof self) % CLOCK_SLOTS], cpu_ns);
  int64_t period_ns = cpu_timer_period_ns();
  return gap_ns > 0 && gap_ns <= LONGEST_GAP_PERIODS * period_ns ? gap_ns : period_ns;
}

// It is not inlined, so that the signal handler needs stack space for `seen` only while native frames are wanted.
__attribute__((noinline)) static void capture_into(capture_list *list, bool on_ruby_thread, const void *context) {
  c_stack seen;
  seen.depth = seen.leaf_gap = 0;
  seen.vm_mark = 0;
  if (context) c_stack_read(&seen, context, on_ruby_thread);
  if (!captures_add(list, &seen, weigh_tick())) lost++;
}

bool native_ticks_capture(const tracked_thread *thread, capture_list *list, const void *context) {
  if (!wanted || thread_session_count(thread) == 0 || on_alternate_stack(context)) return false;
  capture_into(list, true, context);
  if (!thread_object(thread)) captures_release(captures_take(list)); // the record was freed meanwhile
  return true;
}

// Helpers and other untracked threads have no Ruby stack to merge with, but must still count for their share of CPU
// time.
void native_ticks_capture_other(bool on_ruby_thread, const void *context) {
  if (wanted && !on_alternate_stack(context)) capture_into(&others, false, on_ruby_thread ? NULL : context);
}

#else

bool native_ticks_capture(RB_UNUSED_VAR(const tracked_thread *thread), RB_UNUSED_VAR(capture_list *list),
                          RB_UNUSED_VAR(const void *context)) {
  return false;
}

void native_ticks_capture_other(RB_UNUSED_VAR(bool on_ruby_thread), RB_UNUSED_VAR(const void *context)) {}

#endif

bool native_ticks_wanted(void) { return wanted; }

static void follow_sessions(RB_UNUSED_VAR(const session *changed)) {
  bool any = false;
  for (const session *each = sessions_first(); each; each = each->next) any |= each->native;
  if (any != wanted) captures_release(captures_take(&others));
  wanted = any;
}

static void record_others(void) {
  if (!others && !lost) return;
  sessions_record(
      &(sample){.kind = SAMPLE_OTHER_THREADS, .captures = captures_take(&others), .ticks = atomic_exchange(&lost, 0)});
}

static void poll_others(RB_UNUSED_VAR(bool in_job)) { record_others(); }

// Signal handlers on the parent's other threads may have held captures, which the child would never release.
static void after_fork(void) {
  wanted = false;
  others = NULL;
  threads_forget_captures();
  captures_forget_parent();
}

const source native_source = {.start = follow_sessions,
                              .stop = follow_sessions,
                              .poll = poll_others,
                              .settle = record_others,
                              .after_fork = after_fork};
