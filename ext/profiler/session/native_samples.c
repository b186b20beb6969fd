#include "session/native_samples.h"

#ifdef HAVE_NATIVE_FRAMES

#include <string.h>

#include "session/weave.h"
#include "trigger/cpu_timer.h"

enum {
  SURE_SIGNALS = 3,   // CPU time of this many periods is almost sure to get a signal
  ASLEEP_FACTOR = 10, // a wait this many times longer than its CPU time was a sleep
};

// This is more CPU time than sleeping and waking cost. A call that used this much was preempted, not asleep.
#define SLEEP_CPU_NS (200 * MICROSECOND_NS)

// CPU time that is still to be divided.
typedef struct {
  time_kind kind;
  int64_t ns;
  int64_t ticks;
  bool exact;
} portion;

static int64_t ticks_of(const capture *first) {
  int64_t ticks = 0;
  for (; first; first = first->next) ticks += first->ticks;
  return ticks;
}

static int64_t weight_of(const capture *first) {
  int64_t weight_ns = 0;
  for (; first; first = first->next) weight_ns += first->weight_ns;
  return weight_ns;
}

// Calls without the GVL are sampled by their wall time, and a brief one seldom gets a signal too. So only the signals
// decide where the CPU time of brief calls goes.
static bool is_brief_call(const sample *seen) {
  if (!seen->is_wait || !cpu_timer_running()) return false;
  int64_t cpu_ns = seen->ns[TIME_RELEASED];
  if (!seen->exact) return true;
  bool slept = cpu_ns < SLEEP_CPU_NS && cpu_ns * ASLEEP_FACTOR <= seen->ns[TIME_BLOCKED];
  return !slept && cpu_ns < SURE_SIGNALS * cpu_timer_period_ns();
}

// The newest capture comes first, so on a timeline each part ends where the previously recorded one begins.
static int64_t record_parts(session *target, const sample *seen, portion left) {
  int64_t counted = 0;
  int64_t weight_left_ns = weight_of(seen->captures);
  int64_t end_ns = seen->end_ns - (seen->exact ? seen->ns[TIME_GVL_WAIT] + seen->ns[TIME_QUEUED] : 0);
  for (const capture *each = seen->captures; each; each = each->next) {
    sample part = {.thread = seen->thread,
                   .stack = weave(&seen->stack, &each->stack, seen->is_late),
                   .context = seen->context,
                   .ticks = (share_ns(2 * left.ticks, each->weight_ns, weight_left_ns) + 1) / 2,
                   .end_ns = max_ns(end_ns, target->window->started_ns),
                   .exact = left.exact};
    part.ns[left.kind] = share_ns(left.ns, each->weight_ns, weight_left_ns);
    weight_left_ns -= each->weight_ns;
    left.ticks -= part.ticks;
    left.ns -= part.ns[left.kind];
    end_ns -= part.ns[left.kind];
    memcpy(part.later_ns, seen->later_ns, sizeof part.later_ns);
    part.later_ns[left.kind] += left.ns;
    counted += time_samples_record(target, &part);
  }
  return counted;
}

int64_t native_samples_record(session *target, const sample *seen) {
  bool brief = is_brief_call(seen);
  if (!seen->captures && !brief) return time_samples_record(target, seen);
  portion cpu = {.kind = seen->is_wait ? TIME_RELEASED : TIME_RUNNING, .exact = seen->exact};
  cpu.ns = seen->ns[cpu.kind];
  int64_t total_ns = 0;
  for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++) total_ns += seen->ns[kind];
  cpu.ticks = (share_ns(2 * seen->ticks, cpu.ns, total_ns) + 1) / 2;

  sample rest = *seen;
  rest.ns[cpu.kind] = 0;
  rest.ticks -= cpu.ticks;
  rest.later_ns[cpu.kind] += cpu.ns;
  if (brief) {
    cpu.ticks = ticks_of(seen->captures);
    cpu.ns = cpu.ticks * cpu_timer_period_ns();
    cpu.exact = false;
  }
  int64_t counted = time_samples_record(target, &rest);
  return counted + record_parts(target, seen, cpu);
}

#else

int64_t native_samples_record(session *target, const sample *seen) { return time_samples_record(target, seen); }

#endif
