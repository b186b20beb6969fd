#include "collect/label_events.h"

#include "collect/fibers.h"
#include "collect/noted_labels.h"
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

// Returns whether the thread's labels now depend on which fiber it runs.
static bool note_change(VALUE context) {
  SAMPLER_LOCK();
  tracked_thread *thread = vm_stacks_are_read() ? profiled_thread(holds_lock) : NULL;
  if (thread) noted_labels_change(thread, context);
  return thread && thread->state.labels.spans_fibers && !thread_ractor(thread);
}

static void on_change(VALUE context) {
  if (may_lock() && note_change(context)) fibers_start_following();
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
