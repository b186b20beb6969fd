#include "session/session.h"

#include <string.h>

#include "platform/vm.h"
#include "session/other_threads.h"

bool session_open(session *self, int64_t now_ns) {
  self->window = recording_new(self->settings, now_ns);
  self->process_cpu_ns = cpu_clock_process_ns();
  self->unexplained_ns = 0;
  if (self->window && recording_has(self->window, VALUE_INUSE_OBJECTS)) {
    self->heap = heap_new();
    if (!self->heap) session_close(self);
  }
  return self->window != NULL;
}

static void drop_ledger(session *self, uint32_t slot) {
  if (!self->ledgers[slot]) return;
  threads_at(slot)->watchers--;
  free(self->ledgers[slot]);
  self->ledgers[slot] = NULL;
}

void session_close(session *self) {
  for (uint32_t slot = 0; slot < self->ledger_slots; slot++) drop_ledger(self, slot);
  free((void *)self->ledgers);
  self->ledgers = NULL;
  self->ledger_slots = 0;
  heap_free(self->heap);
  self->heap = NULL;
  recording_free(self->window);
  self->window = NULL;
}

void session_mark(const session *self) {
  rb_gc_mark(self->threads);
  if (self->window) recording_mark(self->window);
}

size_t session_bytes(const session *self) {
  size_t bytes = sizeof *self + (self->window ? recording_bytes(self->window) : 0) + heap_bytes(self->heap);
  for (uint32_t slot = 0; slot < self->ledger_slots; slot++) {
    bytes += sizeof(ledger *) + (self->ledgers[slot] ? sizeof(ledger) : 0);
  }
  return bytes;
}

static meter_readings readings_for(const session *self, const thread_meters *meters) {
  meter_readings readings = meters_read(meters);
  if (!self->settings.gc) {
    readings.ns[TIME_RUNNING] += readings.ns[TIME_GC];
    readings.ns[TIME_GC] = 0;
  }
  return readings;
}

static bool covers(const session *self, VALUE thread) {
  if (NIL_P(self->threads)) return true;
  for (long at = 0; at < RARRAY_LEN(self->threads); at++) {
    if (RARRAY_AREF(self->threads, at) == thread) return true;
  }
  return false;
}

static bool make_room(session *self, uint32_t slot) {
  if (slot < self->ledger_slots) return true;
  uint32_t count = (slot + 1) * 2;
  ledger **ledgers = (ledger **)realloc((void *)self->ledgers, count * sizeof(ledger *));
  if (!ledgers) return false;
  while (self->ledger_slots < count) ledgers[self->ledger_slots++] = NULL;
  self->ledgers = ledgers;
  return true;
}

static uint32_t enter_thread(recording *window, const tracked_thread *thread) {
  return recording_thread(window, thread->id, thread->thread, thread->origin);
}

void session_add_thread(session *self, tracked_thread *thread, const thread_meters *now) {
  if (!covers(self, thread->thread)) return;
  ledger *thread_ledger = make_room(self, thread->slot) ? malloc(sizeof *thread_ledger) : NULL;
  if (!thread_ledger) {
    self->stats.dropped_samples++;
    return;
  }
  meter_readings readings = readings_for(self, now);
  ledger_open(thread_ledger, enter_thread(self->window, thread), &readings);
  self->ledgers[thread->slot] = thread_ledger;
  thread->watchers++;
}

void session_end_thread(session *self, tracked_thread *thread, VALUE name) {
  ledger *thread_ledger = session_ledger(self, thread);
  if (!thread_ledger) return;
  meter_readings readings = readings_for(self, &thread->meters);
  ledger_share_stacks(thread_ledger, self->window, &readings, thread->origin);
  ledger_close(thread_ledger, self->window, &readings, thread->meters.checked_ns);
  recording_name_thread(self->window, thread_ledger->thread, name);
  drop_ledger(self, thread->slot);
}

// A sample on its way into one ledger.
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
  // A wait ends by getting a core, and then the GVL.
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

int64_t session_record(session *self, const sample *seen) {
  ledger *thread_ledger = session_ledger(self, seen->thread);
  if (!thread_ledger || seen->end_ns <= self->window->started_ns) return 0;
  const int64_t *ns = seen->ns;
  int64_t on_cpu_ns = ns[TIME_RUNNING] + ns[TIME_GC] + ns[TIME_RELEASED];
  int64_t off_cpu_ns = ns[TIME_BLOCKED] + ns[TIME_GVL_WAIT] + ns[TIME_STALLED] + ns[TIME_QUEUED];
  // A long wait may have begun before this window, or before this session.
  int64_t age_ns = seen->end_ns - self->window->started_ns;
  int64_t blocked_ns = seen->exact || !VM_HAS_GVL_HOOKS ? min_ns(ns[TIME_BLOCKED], age_ns) : ns[TIME_BLOCKED];
  bool wall = recording_has(self->window, VALUE_WALL);
  int64_t kept_ns = on_cpu_ns + (wall ? off_cpu_ns - ns[TIME_BLOCKED] + max_ns(0, blocked_ns) : 0);
  if (seen->exact) kept_ns = min_ns(kept_ns, age_ns);
  if (kept_ns <= 0) return 0;

  posting entry = {.window = self->window,
                   .thread_ledger = thread_ledger,
                   .seen = seen,
                   .readings = readings_for(self, &seen->thread->meters),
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

// Native threads, other Ractors and our own helpers. A sliver stays owed, so that it does not clutter small profiles.
static void charge_other_threads(session *self, int64_t now_ns) {
  int64_t process_cpu_ns = cpu_clock_process_ns();
  int64_t burnt_ns = process_cpu_ns - self->process_cpu_ns;
  self->process_cpu_ns = process_cpu_ns;
  self->unexplained_ns += burnt_ns - self->window->cpu_ns;
  if (self->native) self->unexplained_ns -= native_others_charge(self->window, self->unexplained_ns);
  if (self->unexplained_ns < max_ns(5 * MILLISECOND_NS, burnt_ns / 100)) return;
  row_key key = {.end_ns = now_ns,
                 .stack = STACK_OTHER_THREADS,
                 .labels = LABELS_NONE,
                 .thread = THREAD_OTHER,
                 .state = STATE_RUNNING};
  uint32_t row_index = recording_row(self->window, key);
  recording_add(self->window, row_index, VALUE_CPU, self->unexplained_ns);
  recording_add(self->window, row_index, VALUE_WALL, self->unexplained_ns);
  self->unexplained_ns = 0;
}

void session_cut_thread(session *self, const tracked_thread *thread, recording *next, int64_t now_ns) {
  ledger *thread_ledger = session_ledger(self, thread);
  meter_readings readings = readings_for(self, &thread->meters);
  ledger_close(thread_ledger, self->window, &readings, now_ns);
  if (next) thread_ledger->thread = enter_thread(next, thread);
}

recording *session_cut(session *self, recording *next, int64_t now_ns) {
  recording *finished = self->window;
  recording_note_interval(finished, finished->interval_ns, now_ns);
  if (next) recording_note_interval(next, finished->interval_ns, now_ns);
  if (NIL_P(self->threads) && recording_has(finished, VALUE_CPU)) charge_other_threads(self, now_ns);
  if (self->heap) finished->live_heap = heap_take_snapshot(self->heap);
  finished->ended_ns = now_ns;
  self->window = next;
  return finished;
}
