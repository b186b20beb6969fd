#include "collect/activity.h"

#include "platform/scheduler.h"
#include "session/sessions.h"

// This is more than the time that the ticker itself takes from a thread on the same core.
#define SLACK_NS (100 * MICROSECOND_NS)

// If the CPU clock moves between two readings, the thread is running on another core. Asking the scheduler is slow, so
// a thread without the GVL is assumed to be asleep unless it has used much of a core.
static activity_kind kind_of(cpu_handle clock, int64_t cpu_ns, int64_t burnt_ns, int64_t elapsed_ns, bool may_run) {
  if (cpu_handle_probe_ns(clock) > cpu_ns) return ACTIVITY_ON_CORE;
  if (4 * burnt_ns > 3 * elapsed_ns && burnt_ns > elapsed_ns - SLACK_NS) return ACTIVITY_RUNNABLE;
  if (!may_run) return ACTIVITY_ASLEEP;
  scheduler_state state = scheduler_state_of(clock);
  if (state == SCHEDULER_UNKNOWN) return burnt_ns == 0 ? ACTIVITY_ASLEEP : ACTIVITY_RUNNABLE;
  return state == SCHEDULER_ASLEEP ? ACTIVITY_ASLEEP : ACTIVITY_RUNNABLE;
}

activity activity_of(tracked_thread *thread, int64_t slot_ns, bool holds_gvl) {
  cpu_handle clock = thread_native_clock(thread);
  int64_t now_ns = clock_wall_ns();
  int64_t cpu_ns = cpu_handle_probe_ns(clock);
  activity found = {.clock_ns = cpu_clock_is_coarse() ? CPU_UNKNOWN : cpu_ns};
  if (cpu_ns == CPU_UNKNOWN) return found;

  cpu_reading *last = &thread->state.reading;
  int64_t elapsed_ns = now_ns - atomic_exchange(&last->at_ns, now_ns);
  int64_t burnt_ns = cpu_ns - atomic_exchange(&last->cpu_ns, cpu_ns);
  bool held_gvl = atomic_exchange(&last->held_gvl, holds_gvl);
  bool may_run = holds_gvl || (!held_gvl && 3 * burnt_ns > elapsed_ns);
  bool is_comparable = atomic_exchange(&last->clock, clock) == clock && !cpu_clock_is_coarse();
  bool has_stayed = is_comparable && burnt_ns == 0 && !holds_gvl;
  if (!is_comparable || elapsed_ns >= slot_ns + (2 * sessions_interval_ns)) burnt_ns = CPU_UNKNOWN;

  found.kind = has_stayed ? ACTIVITY_ASLEEP : kind_of(clock, cpu_ns, burnt_ns, elapsed_ns, may_run);
  if (found.kind == ACTIVITY_ASLEEP) return found;
  // A thread that has not run since the last tick has no new CPU time to sample.
  found.cpu_ns = burnt_ns == 0 ? 0 : min_ns(slot_ns, max_ns(sessions_interval_ns, burnt_ns));
  if (holds_gvl && held_gvl && burnt_ns != CPU_UNKNOWN) found.lost_ns = max_ns(0, elapsed_ns - burnt_ns);
  return found;
}
