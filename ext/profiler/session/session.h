// A session is one profile that is being recorded. It holds its settings, its current window, and a ledger for each of
// its threads.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "session/fiber_scope.h"
#include "store/heap.h"
#include "store/recording.h"
#include "threads/threads.h"
#include "trigger/governor.h"

typedef struct {
  uint64_t samples;
  uint64_t dropped_samples;
  uint64_t inexact_samples;
  double skipped_samples;
  uint64_t signals_before; // the process's signal count when these figures began
  uint64_t signals;        // set when they end
  uint64_t timed;          // how many samples the next three cover
  int64_t time_min_ns;
  int64_t time_max_ns;
  int64_t time_total_ns;
  uint32_t threads; // these three are of the latest window
  uint32_t unique_stacks;
  uint32_t traced_stacks;
} sampling_stats;

typedef enum { SIGNALS_AUTO, SIGNALS_ON, SIGNALS_OFF } signal_choice;

typedef struct session {
  struct session *next; // in the list of running sessions
  VALUE object;         // the Ruby object that owns it
  VALUE threads;        // an Array, or nil for all
  recording_settings settings;
  governor governor;
  signal_choice signals;
  bool force_getrusage;
  bool native;
  bool exact;
  bool limits_fibers;
  int64_t period_ns; // between a worker's flushes; otherwise 0
  bool is_dump;      // see collect/thread_dump.c

  recording *window;        // NULL unless it runs
  ledger **ledgers;         // by thread slot; NULL for a thread that it does not cover
  uint32_t ledger_slots;    // the length of that array
  int64_t last_window_ns;   // the length of the previous window, or 0
  int64_t process_cpu_ns;   // the process's CPU clock when the window began
  int64_t unexplained_ns;   // CPU time of the process that no profiled thread accounts for
  heap *heap;               // while it runs with `heap: true`
  int64_t allocations_seen; // by the sampler, since the session began
  fiber_scope scope;
  sampling_stats stats;
} session;

static inline ledger *session_ledger(const session *self, const tracked_thread *thread) {
  return thread_slot(thread) < self->ledger_slots ? self->ledgers[thread_slot(thread)] : NULL;
}

// Returns whether it samples objects and malloc blocks.
static inline bool session_wants_memory(const session *self) {
  return self->heap || recording_has(self->window, VALUE_ALLOC_OBJECTS);
}

// Returns false when out of memory.
bool session_open(session *self, int64_t now_ns);
// Frees the window, the ledgers and the live heap.
void session_close(session *self);
void session_mark(const session *self);
size_t session_bytes(const session *self);

// Opens a ledger for the thread, if the session covers it. Its time counts from the meters in `now`.
void session_add_thread(session *self, tracked_thread *thread, const thread_meters *now);
// See `ledger_end_batch`.
void session_end_batch(session *self, const tracked_thread *thread);
// Call it when the thread has ended and its meters are final. `name` is a String in UTF-8, or nil.
void session_end_thread(session *self, tracked_thread *thread, VALUE name);

// Call it when the thread enters or leaves the session's fiber scope. Its meters must be up to date.
void session_cross_scope(session *self, const tracked_thread *thread, bool is_outside);

meter_readings session_read_meters(const session *self, const thread_meters *meters);

// A cut has two steps. Call the first for each thread, to charge all the time on its meters. The second swaps in
// `next`, which may be NULL, and returns the finished window, which the caller then owns.
void session_cut_thread(session *self, const tracked_thread *thread, recording *next, int64_t now_ns);
recording *session_cut(session *self, recording *next, int64_t now_ns);
