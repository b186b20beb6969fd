#include "collect/drain.h"

#include "collect/gc_time.h"
#include "collect/noted_labels.h"
#include "collect/snapshots.h"
#include "collect/tick_weights.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "session/sessions.h"

#define HOOK_BUDGET_NS (150 * MICROSECOND_NS)
#define JOB_BUDGET_NS (500 * MICROSECOND_NS)
#define NO_BUDGET INT64_MAX
// With no more than this many snapshots left we keep the GVL, because getting it back can take a whole time slice.
enum { SHORT_DRAIN_SNAPSHOTS = 1024 };
// On a crowded core SIGPROF may stop arriving. After this many intervals without a signal, we stop relying on it.
enum { SIGNAL_PATIENCE_INTERVALS = 32 };

static uint32_t drain_number;

// On a crowded machine the scheduler mostly preempts a thread inside certain system calls, so ticks that find it
// preempted overcount those calls. They are dropped while SIGPROF supplies unbiased ticks.
static bool drops_stopped_ticks(const tracked_thread *thread, int64_t at_ns) {
  return run_delay_is_crowded(at_ns) && tick_weights_use_signals(thread) &&
         at_ns - snapshots_last_signal_ns() < SIGNAL_PATIENCE_INTERVALS * sessions_interval_ns;
}

// While both triggers count, each has half of the weight.
static int64_t weight_by_signals_ns(const tick_weights *weights) {
  return 2 * (weights->running_ns - weights->ticked_ns);
}

// The ticker's other ticks favour whatever code ran while the thread had a core to itself. So they are dropped too, if
// signals cover most of the time that the thread ran.
static bool has_enough_signals(const tick_weights *all, int64_t ran_ns) {
  return all->ticked_ns > 0 && 4 * weight_by_signals_ns(all) > 3 * ran_ns;
}

// Runs for a thread's first snapshot in each drain, and brings its meters up to date.
static void begin_thread(tracked_thread *thread, int64_t at_ns) {
  queued_snapshots *queued = &thread->state.queued;
  if (queued->drain == drain_number) return;
  queued->drain = drain_number;
  queued->open_ns = waits_check_meters(thread);
  gc_time_claim(thread);
  int64_t ran_ns = meters_read(thread_meters_of(thread)).ns[TIME_RUNNING] - queued->running_ns;
  queued->running_ns += ran_ns;
  queued->fill_batch |= 2 * queued->weights.running_ns >= LEDGER_BATCH * sessions_interval_ns;
  queued->uses_signals_alone =
      queued->fill_batch && run_delay_is_crowded(at_ns) && has_enough_signals(&queued->weights, ran_ns);
}

static int64_t running_weight_ns(const snapshot *taken, const tick_weights *weights) {
  if (taken->thread->state.queued.uses_signals_alone) return weight_by_signals_ns(weights);
  return weights->running_ns - (drops_stopped_ticks(taken->thread, taken->at_ns) ? weights->stopped_ns : 0);
}

// The meters already include the thread's later snapshots, so the sample says how much time to hold back for them.
static void weigh(sample *seen, const snapshot *taken) {
  const queued_snapshots *later = &taken->thread->state.queued;
  tick_weights_split(&taken->weights, seen->ns);
  tick_weights_split(&later->weights, seen->later_ns);
  seen->ns[TIME_RUNNING] = running_weight_ns(taken, &taken->weights);
  seen->later_ns[TIME_RUNNING] = running_weight_ns(taken, &later->weights);
  seen->ns[TIME_BLOCKED] += taken->weights.stayed_ns;
  seen->unsampled_ns = later->weights.stayed_ns + later->open_ns;
  seen->sweeping_ns = taken->phase == GC_SWEEPING ? seen->ns[TIME_GC] : 0;
  seen->ticks = (int64_t)(taken->weights.ticks + 0.5);
}

// Equal snapshots merge, so a batch could span many drains. On a crowded machine each of those loses a different share
// of its ticks, and their weights are not comparable. The time of a late tick must stay on the meter until its sample.
static void end_full_batch(tracked_thread *thread) {
  queued_snapshots *queued = &thread->state.queued;
  if (queued->count > 0 || !queued->fill_batch) return;
  queued->fill_batch = false;
  if (thread->state.late_signals.total_ns == 0 && thread->state.late_wall_ticks.total_ns == 0)
    sessions_end_batch(thread);
}

static void record(snapshot *taken) {
  tracked_thread *thread = taken->thread;
  sample seen = {.kind = taken->kind,
                 .thread = thread,
                 .context = noted_labels_resolve(thread, snapshot_queue_context_of(taken)),
                 .end_ns = taken->at_ns,
                 .captures = captures_take(&taken->captures)};
  if (!taken->listener) begin_thread(thread, taken->at_ns);
  tick_weights_add(&thread->state.queued.weights, &taken->weights, -1);
  thread->state.queued.count--;
  if (!taken->listener) weigh(&seen, taken);
  taken->thread = NULL;

  bool is_whole = true;
  if (thread_session_count(thread) > 0) seen.stack = snapshot_queue_stack_of(taken, &is_whole);
  if (taken->listener) {
    taken->listener(&seen, taken->payload);
  } else {
    sessions_record(&seen);
    sessions_inexact_ticks += is_whole ? 0 : taken->copies;
  }
  end_full_batch(thread);
}

// Needs threads/sampler_lock.h and platform/gc_lock.h. Returns the number of snapshots that it drained.
static uint32_t drain(const tracked_thread *only, snapshot_listener *listener, int64_t budget_ns) {
  if (only ? only->state.queued.count == 0 : snapshot_queue_length() == 0) return 0;
  drain_number++;
  int64_t spent_ns = -cpu_clock_cost_ns();
  int64_t started_ns = clock_wall_ns();
  int64_t now_ns = started_ns;
  uint32_t count = 0;
  int64_t copies = 0;
  for (snapshot *each = snapshot_queue_after(NULL); each && now_ns - started_ns < budget_ns;
       each = snapshot_queue_after(each)) {
    if ((only && each->thread != only) || (listener && each->listener != listener)) continue;
    int64_t before_ns = now_ns;
    record(each);
    now_ns = clock_wall_ns();
    count++;
    // Sources with a listener have their own budgets, so their cost is left out.
    spent_ns += each->listener ? before_ns - now_ns : each->copying_ns;
    copies += each->listener ? 0 : each->copies;
  }
  snapshots_trim();
  if (copies > 0) sessions_note_ticks(max_ns(0, spent_ns + cpu_clock_cost_ns()), copies);
  return count;
}

static uint32_t drain_with_locks(const tracked_thread *only, int64_t budget_ns) {
  SAMPLER_LOCK();
  GC_LOCK();
  return drain(only, NULL, budget_ns);
}

// This does nothing near the end of the machine stack, where a stack overflow would leave the lock held.
void drain_in_hook(void) {
  if (ruby_stack_check() || !gc_lock_try()) return;
  drain(NULL, NULL, HOOK_BUDGET_NS);
  gc_lock_release();
}

void drain_in_job(void) {
  if (snapshot_queue_length() > 0) drain_with_locks(NULL, JOB_BUDGET_NS);
}

// The first drain usually empties the queue. Without it, every call would search the other snapshots again.
void drain_listener(snapshot_listener *listener) {
  SAMPLER_LOCK();
  GC_LOCK();
  drain(NULL, NULL, HOOK_BUDGET_NS);
  drain(NULL, listener, NO_BUDGET);
}

// After a thread switch, the record in `only` may belong to another thread. Draining that thread is harmless.
void drain_gently(tracked_thread *only) {
  int64_t left = snapshot_queue_length();
  while (left > 0 && !ruby_stack_check()) {
    int64_t started_ns = clock_wall_ns();
    left -= drain_with_locks(only, JOB_BUDGET_NS);
    if (clock_wall_ns() - started_ns < JOB_BUDGET_NS) return;
    if (left > SHORT_DRAIN_SNAPSHOTS) rb_thread_schedule();
  }
}

void drain_thread(tracked_thread *thread) { drain_with_locks(thread, NO_BUDGET); }
void drain_all(void) { drain_with_locks(NULL, NO_BUDGET); }
