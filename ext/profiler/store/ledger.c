#include "store/ledger.h"

#include "platform/clock.h"
#include "store/short_threads.h"

// If this many intervals of stalls pass without a tick finding one, we assume that the machine caused them, as when a
// virtual machine is paused or the kernel does not report preemption. They are spread over the code that was running.
enum { UNSEEN_STALL_INTERVALS = 4 };

thread_state time_state(time_kind kind) {
  static const thread_state states[TIME_KIND_COUNT] = {
      [TIME_RUNNING] = STATE_RUNNING,    [TIME_GC] = STATE_GC,
      [TIME_RELEASED] = STATE_RUNNING,   [TIME_BLOCKED] = STATE_BLOCKED,
      [TIME_GVL_WAIT] = STATE_GVL_WAIT,  [TIME_STALLED] = STATE_BLOCKED,
      [TIME_PREEMPTED] = STATE_CPU_WAIT, [TIME_QUEUED] = STATE_CPU_WAIT,
  };
  return states[kind];
}

void ledger_open(ledger *self, uint32_t thread, const meter_readings *now) {
  *self = (ledger){.thread = thread};
  for (int kind = 0; kind < TIME_KIND_COUNT; kind++) self->accounts[kind].charged_ns = now->ns[kind];
}

int64_t ledger_skip(ledger *self, const meter_readings *from, const meter_readings *until) {
  int64_t cpu_ns = 0;
  for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++) {
    self->accounts[kind].charged_ns += until->ns[kind] - from->ns[kind];
    if (time_is_on_cpu(kind)) cpu_ns += until->ns[kind] - from->ns[kind];
  }
  return cpu_ns;
}

// Returns the uncharged time of one kind. Meters can move time to another kind after it was charged, as when a wait
// turns out to be a preemption. So that nothing is charged twice, the result is capped by the total uncharged time on
// the CPU or off it, whichever `kind` belongs to.
static int64_t owed_ns(const ledger *self, const meter_readings *now, time_kind kind) {
  int64_t left_ns = 0;
  for (time_kind other = 0; other < TIME_KIND_COUNT; other++) {
    if (time_is_on_cpu(other) == time_is_on_cpu(kind)) left_ns += now->ns[other] - self->accounts[other].charged_ns;
  }
  return max_ns(0, min_ns(left_ns, now->ns[kind] - self->accounts[kind].charged_ns));
}

static void charge(ledger *self, recording *window, time_kind kind, uint32_t row_index, int64_t amount_ns) {
  self->accounts[kind].charged_ns += amount_ns;
  recording_add(window, row_index, VALUE_WALL, amount_ns);
  if (time_is_on_cpu(kind)) recording_add(window, row_index, VALUE_CPU, amount_ns);
}

static int64_t total_weight_ns(const account *samples) {
  int64_t total = 0;
  for (uint32_t index = 0; index < samples->waiting; index++) total += samples->weights[index];
  return total;
}

// Returns a row like the given one, but in the state of `kind`. On a timeline it ends `earlier_ns` sooner.
static uint32_t row_like(recording *window, uint32_t row_index, time_kind kind, int64_t earlier_ns) {
  if (row_index == TABLE_NONE) return TABLE_NONE;
  row_key key = ((const row *)table_at(&window->rows, row_index))->key;
  key.state = time_state(kind);
  if (key.end_ns) key.end_ns = max_ns(window->started_ns, key.end_ns - earlier_ns);
  return recording_row(window, key);
}

// Divides `left_ns` of the uncharged time of `kind` among the batch of kind `sampled`. The two kinds differ only for
// stalls and preemption, which follow the CPU samples.
static void share_out(ledger *self, recording *window, const meter_readings *now, time_kind kind, time_kind sampled,
                      int64_t left_ns) {
  const account *samples = &self->accounts[sampled];
  int64_t weight_left = total_weight_ns(samples) + now->later_ns[sampled];
  for (uint32_t index = 0; index < samples->waiting; index++) {
    int64_t amount_ns = share_ns(left_ns, samples->weights[index], weight_left);
    weight_left -= samples->weights[index];
    left_ns -= amount_ns;
    if (amount_ns == 0) continue;
    uint32_t row_index = samples->rows[index];
    if (kind == TIME_PREEMPTED) row_index = row_like(window, row_index, kind, samples->weights[index]);
    charge(self, window, kind, row_index, amount_ns);
  }
}

static void settle(ledger *self, recording *window, const meter_readings *now, time_kind kind) {
  share_out(self, window, now, kind, kind, owed_ns(self, now, kind));
  self->accounts[kind].waiting = 0;
}

// Returns how much of the uncharged stall time can go to stall samples of this weight: twice their weight, or more if
// the CPU samples show that ticks were skipped. Without this cap, one sample would get every stall that the machine
// caused.
static int64_t seen_stalls_ns(const ledger *self, const recording *window, const meter_readings *now,
                              int64_t weight_ns) {
  if (weight_ns == 0) return 0;
  int64_t stalls_ns = owed_ns(self, now, TIME_STALLED);
  int64_t running_ns = total_weight_ns(&self->accounts[TIME_RUNNING]) + now->later_ns[TIME_RUNNING];
  if (running_ns == 0) return stalls_ns;
  int64_t scaled_ns = share_ns(weight_ns, owed_ns(self, now, TIME_RUNNING), running_ns);
  int64_t least_ns = UNSEEN_STALL_INTERVALS * window->settings.interval_ns;
  return min_ns(stalls_ns, max_ns(least_ns, 2 * max_ns(weight_ns, scaled_ns)));
}

static void settle_stalls(ledger *self, recording *window, const meter_readings *now) {
  account *stalls = &self->accounts[TIME_STALLED];
  int64_t seen_ns = seen_stalls_ns(self, window, now, total_weight_ns(stalls) + now->later_ns[TIME_STALLED]);
  share_out(self, window, now, TIME_STALLED, TIME_STALLED, seen_ns);
  stalls->waiting = 0;
}

// A thread can be preempted wherever it runs, so preempted time is divided among the CPU samples.
static void settle_running(ledger *self, recording *window, const meter_readings *now, int64_t unseen_stall_limit_ns) {
  settle_stalls(self, window, now);
  int64_t unseen_ns = owed_ns(self, now, TIME_STALLED) - seen_stalls_ns(self, window, now, now->later_ns[TIME_STALLED]);
  if (unseen_ns > unseen_stall_limit_ns) share_out(self, window, now, TIME_STALLED, TIME_RUNNING, unseen_ns);
  if (recording_has(window, VALUE_WALL)) {
    share_out(self, window, now, TIME_PREEMPTED, TIME_RUNNING, owed_ns(self, now, TIME_PREEMPTED));
  }
  settle(self, window, now, TIME_RUNNING);
}

void ledger_end_batch(ledger *self, recording *window, const meter_readings *now) {
  if (self->accounts[TIME_RUNNING].waiting == 0) return;
  settle_running(self, window, now, UNSEEN_STALL_INTERVALS * window->settings.interval_ns);
}

void ledger_add_estimate(ledger *self, recording *window, const meter_readings *now, time_kind kind, uint32_t row_index,
                         int64_t weight_ns) {
  account *own = &self->accounts[kind];
  own->sampled = true;
  own->last_row = own->rows[own->waiting] = row_index;
  own->weights[own->waiting] = max_ns(1, weight_ns);
  if (++own->waiting < LEDGER_BATCH) return;
  if (kind == TIME_RUNNING) {
    ledger_end_batch(self, window, now);
  } else if (kind == TIME_STALLED) {
    settle_stalls(self, window, now);
  } else {
    settle(self, window, now, kind);
  }
}

void ledger_add_exact(ledger *self, recording *window, const meter_readings *now, time_kind kind, uint32_t row_index,
                      int64_t amount_ns) {
  account *own = &self->accounts[kind];
  charge(self, window, kind, row_index, min_ns(amount_ns, owed_ns(self, now, kind)));
  if (own->sampled) return; // leftover time comes from short waits, so an estimate's row suits it better
  own->sampled = true;
  own->last_row = row_index;
}

void ledger_share_stacks(const ledger *self, recording *window, const meter_readings *now, uint32_t origin) {
  for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++) {
    const account *own = &self->accounts[kind];
    // A thread that lived long enough to be sure of a tick is not typical of the unsampled ones.
    if (max_ns(now->ns[kind], now->ns[TIME_RUNNING]) >= 2 * window->settings.interval_ns) continue;
    int64_t weight_ns = total_weight_ns(own);
    int64_t surplus_ns = weight_ns - owed_ns(self, now, kind);
    for (uint32_t index = 0; index < own->waiting; index++) {
      short_threads_add_stack(window, origin, own->rows[index], share_ns(surplus_ns, own->weights[index], weight_ns));
    }
  }
}

static uint32_t row_for_rest(const ledger *self, recording *window, time_kind kind, int64_t now_ns) {
  if (self->accounts[kind].sampled) return self->accounts[kind].last_row;
  if (kind == TIME_RELEASED || kind == TIME_STALLED) kind = TIME_RUNNING;
  if (self->accounts[kind].sampled) return self->accounts[kind].last_row;
  const account *related = &self->accounts[kind == TIME_QUEUED ? TIME_BLOCKED : TIME_RUNNING];
  if (time_state(kind) == STATE_CPU_WAIT && related->sampled) return row_like(window, related->last_row, kind, 0);
  row_key key = {.end_ns = now_ns,
                 .stack = STACK_BETWEEN_SAMPLES,
                 .labels = LABELS_NONE,
                 .thread = self->thread,
                 .state = time_state(kind)};
  if (kind == TIME_GC) key.stack = stack_tree_child(&window->stacks, STACK_ROOT, marker_frame(MARKER_GC));
  return recording_row(window, key);
}

void ledger_close(ledger *self, recording *window, const meter_readings *now, int64_t now_ns) {
  settle_running(self, window, now, 0);
  for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++) {
    settle(self, window, now, kind);
    int64_t rest_ns = owed_ns(self, now, kind);
    if (rest_ns > 0) charge(self, window, kind, row_for_rest(self, window, kind, now_ns), rest_ns);
  }
  for (int kind = 0; kind < TIME_KIND_COUNT; kind++) self->accounts[kind].sampled = false;
}
