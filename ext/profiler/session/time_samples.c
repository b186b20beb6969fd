#include "session/time_samples.h"

#include <string.h>

// A sample that is being added to one ledger.
typedef struct {
  recording *window;
  ledger *thread_ledger;
  const sample *seen;
  meter_readings readings;
  row_key key;
  int64_t largest_ns; // the largest part so far, whose row gets the ticks
  uint32_t largest_row;
} posting;

static void post(posting *self, time_kind kind, marker phase, int64_t amount_ns) {
  if (amount_ns <= 0) return;
  row_key key = self->key;
  key.state = time_state(kind);
  // On a timeline, a wait ends with waiting for a core and then waiting for the GVL.
  if (self->seen->exact && kind != TIME_GVL_WAIT) key.end_ns -= self->seen->ns[TIME_GVL_WAIT];
  if (self->seen->exact && kind != TIME_GVL_WAIT && kind != TIME_QUEUED) key.end_ns -= self->seen->ns[TIME_QUEUED];
  if (phase != MARKER_NONE) {
    key.stack = stack_tree_child(&self->window->stacks, key.stack, marker_frame(MARKER_GC));
    key.stack = stack_tree_child(&self->window->stacks, key.stack, marker_frame(phase));
  }
  uint32_t row_index = recording_row(self->window, key);
  if (amount_ns > self->largest_ns) {
    self->largest_ns = amount_ns;
    self->largest_row = row_index;
  }
  (self->seen->exact ? ledger_add_exact : ledger_add_estimate)(self->thread_ledger, self->window, &self->readings, kind,
                                                               row_index, amount_ns);
}

int64_t time_samples_record(session *self, const sample *seen) {
  ledger *thread_ledger = session_ledger(self, seen->thread);
  if (!thread_ledger || seen->end_ns <= self->window->started_ns) return 0;
  const int64_t *ns = seen->ns;
  int64_t on_cpu_ns = ns[TIME_RUNNING] + ns[TIME_GC] + ns[TIME_RELEASED];
  int64_t off_cpu_ns = ns[TIME_BLOCKED] + ns[TIME_GVL_WAIT] + ns[TIME_STALLED] + ns[TIME_QUEUED];
  // A long wait may have begun before this window, or before this session.
  int64_t age_ns = seen->end_ns - self->window->started_ns;
  int64_t blocked_ns = seen->exact || thread_meters_of(seen->thread)->waits_are_untimed
                           ? min_ns(ns[TIME_BLOCKED], age_ns)
                           : ns[TIME_BLOCKED];
  bool wall = recording_has(self->window, VALUE_WALL);
  int64_t kept_ns = on_cpu_ns + (wall ? off_cpu_ns - ns[TIME_BLOCKED] + max_ns(0, blocked_ns) : 0);
  if (seen->exact) kept_ns = min_ns(kept_ns, age_ns);
  if (kept_ns <= 0) return 0;

  posting entry = {.window = self->window,
                   .thread_ledger = thread_ledger,
                   .seen = seen,
                   .readings = session_read_meters(self, thread_meters_of(seen->thread)),
                   .key = {.end_ns = seen->end_ns,
                           .stack = stack_tree_intern(&self->window->stacks, &seen->stack, self->settings.max_depth),
                           .labels = label_sets_intern(&self->window->labels, seen->context),
                           .thread = thread_ledger->thread}};
  entry.readings.ns[TIME_BLOCKED] -= seen->unsampled_ns;
  memcpy(entry.readings.later_ns, seen->later_ns, sizeof seen->later_ns);
  if (!self->settings.gc) entry.readings.later_ns[TIME_RUNNING] += seen->later_ns[TIME_GC];
  post(&entry, TIME_RUNNING, MARKER_NONE, ns[TIME_RUNNING] + (self->settings.gc ? 0 : ns[TIME_GC]));
  post(&entry, TIME_RELEASED, MARKER_NONE, ns[TIME_RELEASED]);
  if (self->settings.gc) {
    post(&entry, TIME_GC, MARKER_GC_MARKING, ns[TIME_GC] - seen->sweeping_ns);
    post(&entry, TIME_GC, MARKER_GC_SWEEPING, seen->sweeping_ns);
  }
  if (wall) {
    post(&entry, TIME_BLOCKED, MARKER_NONE, blocked_ns);
    post(&entry, TIME_GVL_WAIT, MARKER_NONE, ns[TIME_GVL_WAIT]);
    post(&entry, TIME_STALLED, MARKER_NONE, ns[TIME_STALLED]);
    post(&entry, TIME_QUEUED, MARKER_NONE, ns[TIME_QUEUED]);
  }

  int64_t ticks = (share_ns(2 * seen->ticks, kept_ns, on_cpu_ns + off_cpu_ns) + 1) / 2;
  recording_add(self->window, entry.largest_row, VALUE_SAMPLES, ticks);
  return ticks;
}

int64_t time_samples_record_same_wait(session *self, const sample *seen) {
  recording *window = self->window;
  ledger *thread_ledger = session_ledger(self, seen->thread);
  const account *waits = &thread_ledger->accounts[TIME_BLOCKED];
  int64_t inside_ns = min_ns(seen->ns[TIME_BLOCKED], seen->end_ns - window->started_ns);
  bool is_news = waits->sampled ? inside_ns > 0 : seen->stack.depth > 0 && inside_ns >= 0;
  if (!is_news || !recording_has(window, VALUE_WALL) || (waits->sampled && waits->last_row == TABLE_NONE)) return 0;

  row_key key = {.thread = thread_ledger->thread, .state = STATE_BLOCKED};
  if (waits->sampled) {
    key = ((const row *)table_at(&window->rows, waits->last_row))->key;
  } else {
    key.stack = stack_tree_intern(&window->stacks, &seen->stack, self->settings.max_depth);
    key.labels = label_sets_intern(&window->labels, seen->context);
  }
  key.end_ns = seen->end_ns;
  uint32_t row_index = recording_row(window, key);
  meter_readings readings = session_read_meters(self, thread_meters_of(seen->thread));
  ledger_add_exact(thread_ledger, window, &readings, TIME_BLOCKED, row_index, inside_ns);
  int64_t ticks = (share_ns(2 * seen->ticks, inside_ns, seen->ns[TIME_BLOCKED]) + 1) / 2;
  recording_add(window, row_index, VALUE_SAMPLES, ticks);
  return ticks;
}

int64_t time_samples_record_fiber_wait(session *self, const sample *seen) {
  recording *window = self->window;
  int64_t inside_ns = seen->end_ns - max_ns(seen->started_ns, window->started_ns);
  if (self->is_dump ? !seen->only : inside_ns <= 0 || !recording_has(window, VALUE_WALL)) return 0;
  uint32_t *slot = seen->stack_slot ? seen->stack_slot : &(uint32_t){0};
  if (*slot == 0) *slot = stack_tree_intern(&window->stacks, &seen->stack, self->settings.max_depth) + 1;
  row_key key = {.end_ns = seen->end_ns,
                 .stack = *slot - 1,
                 .labels = label_sets_intern(&window->labels, seen->context),
                 .thread = session_ledger(self, seen->thread)->thread,
                 .state = STATE_FIBER_WAIT};
  uint32_t row_index = recording_row(window, key);
  // A thread dump counts the fibers that are waiting at its cut.
  if (self->is_dump) {
    recording_add(window, row_index, VALUE_SAMPLES, 1);
    return 0;
  }
  int64_t length_ns = seen->end_ns - seen->started_ns;
  int64_t ticks = (share_ns(2 * seen->ticks, inside_ns, length_ns) + 1) / 2;
  recording_add(window, row_index, VALUE_WALL, share_ns(seen->ns[TIME_BLOCKED], inside_ns, length_ns));
  recording_add(window, row_index, VALUE_SAMPLES, ticks);
  return ticks;
}
