#include "session/session.h"

#include "platform/transient_heap.h"

bool session_open(session *self, int64_t now_ns) {
  self->window = recording_new(self->settings, now_ns);
  self->process_cpu_ns = cpu_clock_process_ns();
  self->unexplained_ns = self->allocations_seen = self->last_window_ns = 0;
  // A body in the transient heap is counted as allocated only once its object has been followed for a while.
  bool counts_bodies = TRANSIENT_HEAP_EXISTS && self->window && recording_has(self->window, VALUE_ALLOC_SPACE);
  if (counts_bodies || (self->window && recording_has(self->window, VALUE_INUSE_OBJECTS))) {
    self->heap = heap_new(&self->window);
    if (!self->heap) session_close(self);
  }
  return self->window != NULL;
}

static void drop_ledger(session *self, uint32_t slot) {
  if (!self->ledgers[slot]) return;
  thread_count_sessions(threads_at(slot), -1);
  free(self->ledgers[slot]);
  self->ledgers[slot] = NULL;
}

void session_close(session *self) {
  for (uint32_t slot = 0; slot < self->ledger_slots; slot++) drop_ledger(self, slot);
  free((void *)self->ledgers);
  self->ledgers = NULL;
  self->ledger_slots = 0;
  fiber_scope_close(&self->scope);
  heap_free(self->heap);
  self->heap = NULL;
  recording_free(self->window);
  self->window = NULL;
}

void session_mark(const session *self) {
  if (!rb_during_gc()) return; // see threads/sampler_lock.h
  SAMPLER_LOCK();
  rb_gc_mark(self->threads);
  rb_gc_mark(self->scope.thread);
  if (self->window) recording_mark(self->window);
}

size_t session_bytes(const session *self) {
  SAMPLER_LOCK();
  size_t bytes = sizeof *self + (self->window ? recording_bytes(self->window) : 0) + heap_bytes(self->heap);
  for (uint32_t slot = 0; slot < self->ledger_slots; slot++) {
    bytes += sizeof(ledger *) + (self->ledgers[slot] ? sizeof(ledger) : 0);
  }
  return bytes;
}

meter_readings session_read_meters(const session *self, const thread_meters *meters) {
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
  if (thread_ractor(thread)) return recording_ractor_thread(window, thread_id(thread), thread_ractor(thread));
  return recording_thread(window, thread_id(thread), thread_object(thread), thread_origin(thread));
}

void session_add_thread(session *self, tracked_thread *thread, const thread_meters *now) {
  if (!covers(self, thread_object(thread))) return;
  ledger *thread_ledger = make_room(self, thread_slot(thread)) ? malloc(sizeof *thread_ledger) : NULL;
  if (!thread_ledger) {
    self->stats.dropped_samples++;
    return;
  }
  meter_readings readings = session_read_meters(self, now);
  ledger_open(thread_ledger, enter_thread(self->window, thread), &readings);
  self->ledgers[thread_slot(thread)] = thread_ledger;
  thread_count_sessions(thread, 1);
}

void session_cross_scope(session *self, const tracked_thread *thread, bool is_outside) {
  meter_readings readings = session_read_meters(self, thread_meters_of(thread));
  ledger *thread_ledger = session_ledger(self, thread);
  if (self->scope.is_outside && thread_ledger) {
    self->unexplained_ns -= ledger_skip(thread_ledger, &self->scope.left_at, &readings);
  }
  self->scope.is_outside = is_outside;
  self->scope.left_at = readings;
}

static void skip_other_fibers(session *self, const tracked_thread *thread) {
  if (fiber_scope_limits(&self->scope, thread)) session_cross_scope(self, thread, self->scope.is_outside);
}

void session_end_batch(session *self, const tracked_thread *thread) {
  ledger *thread_ledger = session_ledger(self, thread);
  if (!thread_ledger) return;
  skip_other_fibers(self, thread);
  meter_readings readings = session_read_meters(self, thread_meters_of(thread));
  ledger_end_batch(thread_ledger, self->window, &readings);
}

void session_end_thread(session *self, tracked_thread *thread, VALUE name) {
  ledger *thread_ledger = session_ledger(self, thread);
  if (!thread_ledger) return;
  skip_other_fibers(self, thread);
  meter_readings readings = session_read_meters(self, thread_meters_of(thread));
  ledger_share_stacks(thread_ledger, self->window, &readings, thread_origin(thread));
  ledger_close(thread_ledger, self->window, &readings, thread_meters_of(thread)->checked_ns);
  recording_name_thread(self->window, thread_ledger->thread, name);
  drop_ledger(self, thread_slot(thread));
}

void session_cut_thread(session *self, const tracked_thread *thread, recording *next, int64_t now_ns) {
  skip_other_fibers(self, thread);
  ledger *thread_ledger = session_ledger(self, thread);
  meter_readings readings = session_read_meters(self, thread_meters_of(thread));
  ledger_close(thread_ledger, self->window, &readings, now_ns);
  if (next) thread_ledger->thread = enter_thread(next, thread);
}

recording *session_cut(session *self, recording *next, int64_t now_ns) {
  recording *finished = self->window;
  recording_note_interval(finished, finished->interval_ns, now_ns);
  if (next) recording_note_interval(next, finished->interval_ns, now_ns);
  if (next) recording_start_rss(next, finished->rss.last);
  if (next) next->session_epoch_ns = finished->session_epoch_ns;
  if (self->heap) finished->live_heap = heap_take_snapshot(self->heap);
  finished->ended_ns = now_ns;
  self->last_window_ns = now_ns - finished->started_ns;
  self->window = next;
  return finished;
}
