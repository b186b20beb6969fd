#include "native/native_samples.h"

#ifdef HAVE_NATIVE_FRAMES

#include "native/native_ticks.h"
#include "native/weave.h"
#include "trigger/itimer.h"

enum {
  SURE_SIGNALS = 3,   // CPU time of this many periods is all but sure to draw a signal
  ASLEEP_FACTOR = 10, // a wait this many times longer than its CPU time was a sleep
};

// More than it costs to sleep and wake. A call that burnt this much was not asleep, but kept from a core.
#define SLEEP_CPU_NS (200 * MICROSECOND_NS)

// CPU time to be shared out.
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

// Calls without the GVL are sampled by their wall time, and a brief one seldom draws a signal too. So the CPU time of
// those is placed by the signals alone.
static bool is_brief_call(const sighting *seen) {
  if (!seen->is_wait || !itimer_running()) return false;
  int64_t cpu_ns = seen->ns[TIME_RELEASED];
  if (!seen->exact) return true;
  bool slept = cpu_ns < SLEEP_CPU_NS && cpu_ns * ASLEEP_FACTOR <= seen->ns[TIME_BLOCKED];
  return !slept && cpu_ns < SURE_SIGNALS * native_ticks_period_ns();
}

// A ledger shares all that it owes among the estimates that it has, so it must not hear yet of the later ones' time.
static int64_t owed_to_later_ns(const session *target, const sighting *part, time_kind kind, int64_t later_ns) {
  const account *own = &session_ledger(target, part->thread)->accounts[kind];
  meter_readings readings = meters_read(&part->thread->meters);
  int64_t metered_ns = readings.ns[kind] + (kind == TIME_RUNNING && !target->settings.gc ? readings.ns[TIME_GC] : 0);
  int64_t weight_ns = part->ns[kind] + later_ns;
  for (uint32_t index = 0; index < own->waiting; index++) weight_ns += own->weights[index];
  return share_ns(max_ns(0, metered_ns - own->charged_ns), later_ns, weight_ns);
}

// The newest capture comes first, so on a timeline each part ends where the one before it began.
static int64_t record_parts(session *target, const sighting *seen, portion left) {
  int64_t counted = 0;
  bool just_walked = !seen->is_wait && seen->thread == threads_of_this_native_thread();
  int64_t weight_left_ns = weight_of(seen->captures);
  int64_t end_ns = seen->end_ns - (seen->exact ? seen->ns[TIME_GVL_WAIT] : 0);
  for (const capture *each = seen->captures; each; each = each->next) {
    sighting part = {.thread = seen->thread,
                     .stack = weave(&seen->stack, &each->stack, just_walked),
                     .context = seen->context,
                     .ticks = (share_ns(2 * left.ticks, each->weight_ns, weight_left_ns) + 1) / 2,
                     .end_ns = max_ns(end_ns, target->window->started_ns),
                     .exact = left.exact};
    part.ns[left.kind] = share_ns(left.ns, each->weight_ns, weight_left_ns);
    weight_left_ns -= each->weight_ns;
    left.ticks -= part.ticks;
    left.ns -= part.ns[left.kind];
    end_ns -= part.ns[left.kind];
    if (!left.exact) part.withheld_cpu_ns = owed_to_later_ns(target, &part, left.kind, left.ns);
    counted += session_record(target, &part);
  }
  return counted;
}

int64_t native_samples_record(session *target, const sighting *seen) {
  bool brief = is_brief_call(seen);
  if (!session_ledger(target, seen->thread) || (!seen->captures && !brief)) return session_record(target, seen);
  portion cpu = {.kind = seen->is_wait ? TIME_RELEASED : TIME_RUNNING, .exact = seen->exact};
  cpu.ns = seen->ns[cpu.kind];
  int64_t total_ns = 0;
  for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++) total_ns += seen->ns[kind];
  cpu.ticks = (share_ns(2 * seen->ticks, cpu.ns, total_ns) + 1) / 2;

  sighting rest = *seen;
  rest.ns[cpu.kind] = 0;
  rest.ticks -= cpu.ticks;
  if (!seen->exact) rest.withheld_cpu_ns = owed_to_later_ns(target, &rest, TIME_RUNNING, seen->ns[TIME_RUNNING]);
  if (brief) {
    cpu.ticks = ticks_of(seen->captures);
    cpu.ns = cpu.ticks * native_ticks_period_ns();
    cpu.exact = false;
  }
  int64_t counted = session_record(target, &rest);
  return counted + record_parts(target, seen, cpu);
}

#else

int64_t native_samples_record(session *target, const sighting *seen) { return session_record(target, seen); }

#endif
