#include "session/sessions.h"

#include "session/memory_samples.h"
#include "session/native_samples.h"
#include "session/other_threads.h"
#include "threads/in_flight.h"

_Atomic bool sessions_active;
_Atomic int64_t sessions_interval_ns;
_Atomic uint64_t sessions_signal_count;
_Atomic uint64_t sessions_skipped_ticks;
_Atomic uint64_t sessions_inexact_ticks;
_Atomic int64_t sessions_rest_until_ns;

static session *first;
static sampling_stats overall;
static int64_t cost_ns;

session *sessions_first(void) { return first; }

static void take_tick_counts(void) {
  uint64_t inexact = atomic_exchange(&sessions_inexact_ticks, 0);
  overall.inexact_samples += inexact;
  for (session *each = first; each; each = each->next) each->stats.inexact_samples += inexact;
  sessions_note_skipped(NULL, (double)atomic_exchange(&sessions_skipped_ticks, 0));
}

void sessions_reset_stats(session *only) {
  SAMPLER_LOCK();
  take_tick_counts();
  *(only ? &only->stats : &overall) = (sampling_stats){.signals_before = sessions_signal_count};
  if (only && only->window) only->window->dropped = 0;
}

void sessions_set_interval(int64_t interval_ns) {
  SAMPLER_LOCK();
  int64_t now_ns = clock_wall_ns();
  for (session *each = first; each; each = each->next) recording_note_interval(each->window, interval_ns, now_ns);
  sessions_interval_ns = interval_ns;
}

void sessions_end_batch(const tracked_thread *thread) {
  for (session *each = first; each; each = each->next) session_end_batch(each, thread);
}

void sessions_end_batches(void) {
  SAMPLER_LOCK();
  THREADS_EACH(thread) sessions_end_batch(thread);
}

void sessions_add(session *added) {
  if (!first) sessions_reset_stats(NULL);
  sessions_reset_stats(added);
  added->next = first;
  first = added;
  sessions_active = true;
}

void sessions_remove(session *removed) {
  take_tick_counts();
  session **link = &first;
  while (*link != removed) link = &(*link)->next;
  *link = removed->next;
  removed->stats.signals = sessions_signal_count - removed->stats.signals_before;
  if (!first) sessions_active = false;
}

void sessions_add_thread(tracked_thread *thread) {
  for (session *each = first; each; each = each->next) session_add_thread(each, thread, thread_meters_of(thread));
}

void sessions_end_thread(tracked_thread *thread, VALUE name) {
  for (session *each = first; each; each = each->next) session_end_thread(each, thread, name);
}

static void record_delay(recording *window, uint32_t thread, const sample *seen) {
  if (!recording_has(window, VALUE_DELAY)) return;
  row_key key = {.stack = stack_tree_intern(&window->stacks, &seen->stack, window->settings.max_depth),
                 .labels = label_sets_intern(&window->labels, seen->context),
                 .thread = thread,
                 .held = seen->held};
  recording_add(window, recording_row(window, key), VALUE_DELAY, seen->delay_ns);
}

// These three return false if some detail was lost.
static bool record_request(recording *window, const sample *seen) {
  uint32_t endpoint = label_sets_intern_text(&window->labels, seen->request->endpoint);
  int64_t duration_ns = seen->end_ns - seen->request->started_ns;
  int64_t start_ns = seen->request->started_ns < window->started_ns ? in_flight_epoch_ns(seen->request->started_ns) : 0;
  return counts_add_request(&window->counts, seen->request, endpoint, start_ns, duration_ns) && endpoint != TABLE_NONE;
}

static bool sum_queries(recording *window) {
  table running;
  table_init(&running, sizeof(uint32_t), sizeof(uint32_t), IN_FLIGHT_LIMIT);
  in_flight_request found;
  for (int slot = 0; in_flight_next(&slot, &found); slot++) {
    uint32_t request = label_sets_find_request(&window->labels, found.request);
    if (request != TABLE_NONE) table_intern(&running, &request);
  }
  bool is_whole = counts_sum_queries(&window->counts, &window->labels, &running);
  table_clear(&running);
  return is_whole;
}

static bool record_query(recording *window, const sample *seen) {
  uint32_t leaf = stack_tree_intern(&window->stacks, &seen->stack, window->settings.max_depth);
  uint32_t statement = label_sets_intern_text(&window->labels, seen->statement);
  uint32_t request = seen->request ? label_sets_intern_request(&window->labels, seen->request) : TABLE_NONE;
  bool is_whole = counts_add_query(&window->counts, leaf, statement, request);
  if (counts_need_summing(&window->counts)) is_whole &= sum_queries(window);
  return is_whole && statement != TABLE_NONE && (request != TABLE_NONE || !seen->request);
}

static bool is_in_scope(const fiber_scope *scope, const sample *seen) {
  if (!fiber_scope_limits(scope, seen->thread)) return true;
  return seen->fiber ? fiber_scope_started(scope, seen->fiber) : !scope->is_outside;
}

// Returns the number of ticks that it counted.
static int64_t record_in(session *target, const sample *seen) {
  if (seen->kind == SAMPLE_OTHER_THREADS) other_threads_record(target, seen);
  bool is_native_block = seen->kind == SAMPLE_BLOCK && !seen->thread;
  if (is_native_block && NIL_P(target->threads)) memory_samples_record_block(target, THREAD_OTHER, seen);
  const ledger *covered = seen->thread ? session_ledger(target, seen->thread) : NULL;
  if (!covered || !is_in_scope(&target->scope, seen)) return 0;
  if (seen->kind == SAMPLE_FIBER_WAIT) return time_samples_record_fiber_wait(target, seen);
  if (seen->kind == SAMPLE_SAME_WAIT) return time_samples_record_same_wait(target, seen);
  if (seen->kind == SAMPLE_TIME) return (target->native ? native_samples_record : time_samples_record)(target, seen);
  if (seen->kind == SAMPLE_ALLOCATION) memory_samples_record_object(target, covered->thread, seen);
  if (seen->kind == SAMPLE_BLOCK) memory_samples_record_block(target, covered->thread, seen);
  if (seen->kind == SAMPLE_RSS_GROWTH) memory_samples_record_growth(target, covered->thread, seen);
  if (seen->kind == SAMPLE_DELAY) record_delay(target->window, covered->thread, seen);
  if (seen->kind == SAMPLE_REQUEST) target->window->dropped += !record_request(target->window, seen);
  if (seen->kind == SAMPLE_QUERY) target->window->dropped += !record_query(target->window, seen);
  if (seen->kind == SAMPLE_COLLECTION) recording_add_collection(target->window, covered->thread, *seen->collection);
  return 0;
}

void sessions_record(const sample *seen) {
  SAMPLER_LOCK();
  int64_t most = 0;
  session *only = seen->thread && !seen->only ? thread_copied_for(seen->thread) : seen->only;
  for (session *each = only ? only : first; each; each = only ? NULL : each->next) {
    int64_t counted = record_in(each, seen);
    each->stats.samples += counted;
    most = max_ns(most, counted);
  }
  if (!only) overall.samples += most; // the other sessions will get the whole wait
  captures_release(seen->captures);
}

void sessions_name_endpoint(endpoint_owner owner, VALUE endpoint) {
  for (session *each = first; each; each = each->next) label_sets_name_endpoint(&each->window->labels, owner, endpoint);
}

static void add_time(sampling_stats *stats, int64_t spent_ns, int64_t count) {
  int64_t each_ns = spent_ns / count;
  stats->time_min_ns = stats->timed ? min_ns(stats->time_min_ns, each_ns) : each_ns;
  stats->time_max_ns = max_ns(stats->time_max_ns, each_ns);
  stats->time_total_ns += spent_ns;
  stats->timed += count;
}

static void add_time_to_all(int64_t spent_ns, int64_t count) {
  add_time(&overall, spent_ns, count);
  for (session *each = first; each; each = each->next) add_time(&each->stats, spent_ns, count);
}

void sessions_note_sampling(int64_t spent_ns, int64_t count) {
  cost_ns += spent_ns;
  add_time_to_all(spent_ns, count);
}

void sessions_note_ticks(int64_t spent_ns, int64_t count) {
  sessions_note_sampling(spent_ns, count);
  if (2 * spent_ns / count > sessions_interval_ns) sessions_rest_until_ns = clock_wall_ns() + spent_ns;
}

void sessions_note_allocation_sampling(int64_t spent_ns) { add_time_to_all(spent_ns, 1); }

int64_t sessions_cost_ns(void) { return cost_ns; }

void sessions_note_skipped(session *only, double count) {
  overall.skipped_samples += count;
  for (session *each = first; each; each = each->next) {
    if (!only || each == only) each->stats.skipped_samples += count;
  }
}

static void describe_window(sampling_stats *stats, const recording *window) {
  stats->dropped_samples += window->dropped;
  stats->threads = window->threads.count;
  stats->unique_stacks = window->leaves.count;
  stats->traced_stacks = window->traced_stacks;
}

recording *sessions_cut(session *cut, recording *next, int64_t now_ns) {
  other_threads_charge(cut, now_ns);
  recording *finished = session_cut(cut, next, now_ns);
  describe_window(&cut->stats, finished);
  describe_window(&overall, finished);
  return finished;
}

sampling_stats sessions_stats(const session *only) {
  SAMPLER_LOCK();
  take_tick_counts();
  sampling_stats stats = only ? only->stats : overall;
  if (!only || only->window) stats.signals = sessions_signal_count - stats.signals_before;
  // The list ends with the oldest session, so its window's figures are the ones reported for the sampler.
  for (const session *each = first; each; each = each->next) {
    if (!only || each == only) describe_window(&stats, each->window);
  }
  return stats;
}
