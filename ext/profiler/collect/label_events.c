#include "collect/label_events.h"

#include "collect/exact_ticks.h"
#include "collect/snapshots.h"
#include "session/sessions.h"
#include "threads/labels.h"
#include "threads/walk.h"

// All of these run in any Ractor, with its GVL, and call no Ruby.

// A stack overflow would leave the sampler's lock held.
static bool may_lock(void) { return sessions_active && !(sampler_lock_is_on && ruby_stack_check()); }

static tracked_thread *profiled_thread(bool holds_lock) {
  tracked_thread *thread = sessions_active ? threads_current() : NULL;
  return thread && SAMPLER_LOCK_GUARDS(thread) ? thread : NULL;
}

static void on_change(VALUE context) {
  if (!may_lock()) return;
  SAMPLER_LOCK();
  tracked_thread *thread = snapshots_are_on() ? profiled_thread(holds_lock) : NULL;
  if (thread) exact_ticks_note_context(thread, context);
}

static void on_endpoint(endpoint_owner owner, VALUE endpoint) {
  if (!may_lock()) return;
  SAMPLER_LOCK();
  if (profiled_thread(holds_lock)) sessions_name_endpoint(owner, endpoint);
}

static void on_request(const trace *finished) {
  if (!may_lock()) return;
  SAMPLER_LOCK();
  tracked_thread *thread = profiled_thread(holds_lock);
  if (!thread) return;
  sessions_record(&(sample){.kind = SAMPLE_REQUEST, .thread = thread, .end_ns = clock_wall_ns(), .request = finished});
}

static void on_query(VALUE statement) {
  if (!may_lock()) return;
  SAMPLER_LOCK();
  tracked_thread *thread = profiled_thread(holds_lock);
  if (!thread || thread_session_count(thread) == 0) return;
  sessions_record(&(sample){.kind = SAMPLE_QUERY,
                            .thread = thread,
                            .stack = walk_current_thread(thread),
                            .request = context_trace(labels_of(thread_object(thread))),
                            .statement = statement});
}

void label_events_init(void) {
  labels_listener = (struct labels_listener){
      .on_change = on_change, .on_endpoint = on_endpoint, .on_request = on_request, .on_query = on_query};
}
