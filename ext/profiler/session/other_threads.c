#include "session/other_threads.h"

// A thread that blocks SIGPROF is never sampled, and its time must not go to the threads that are. So C stacks get at
// most their weight, plus some slack for threads that end between two signals.
enum { SLACK_DIVISOR = 2 };

static uint32_t intern(recording *window, const c_stack *seen) {
  frame frames[C_STACK_DEPTH_LIMIT + 2];
  int depth = 0;
  for (; depth < (int)seen->depth; depth++)
    frames[depth] = native_frame(seen->frames[depth].address, seen->frames[depth].offset);
  if (depth > 0 && seen->frames[depth - 1].gap == GAP_TRUNCATED) frames[depth++] = marker_frame(MARKER_TRUNCATED);
  frames[depth++] = marker_frame(MARKER_OTHER_THREADS);
  return stack_tree_intern(&window->stacks, &(stack){frames, depth}, window->settings.max_depth);
}

// Until the window ends, a row's wall time holds its weight.
void other_threads_record(session *target, const sample *seen) {
  recording *window = target->window;
  if (!target->native) return;
  window->dropped += seen->ticks;
  if (!NIL_P(target->threads) || !recording_has(window, VALUE_CPU)) return;
  row_key key = {.end_ns = clock_wall_ns(), .labels = LABELS_NONE, .thread = THREAD_OTHER, .state = STATE_RUNNING};
  for (const capture *each = seen->captures; each; each = each->next) {
    key.stack = intern(window, &each->stack);
    uint32_t row_index = recording_row(window, key);
    key.end_ns = max_ns(window->started_ns, key.end_ns - each->weight_ns);
    if (row_index == TABLE_NONE) continue;
    recording_add(window, row_index, VALUE_SAMPLES, each->ticks);
    recording_add(window, row_index, VALUE_WALL, each->weight_ns);
  }
}

static int64_t weight_of(const recording *window, uint32_t row_index) {
  const row *each = table_at(&window->rows, row_index);
  bool noted = each->key.thread == THREAD_OTHER && each->key.state == STATE_RUNNING && each->values[VALUE_CPU] == 0;
  return noted ? each->values[VALUE_WALL] : 0;
}

// Divides the time among the rows with C stacks, and returns how much they took.
static int64_t charge_stacks(recording *window, int64_t cpu_ns) {
  int64_t weight_left_ns = 0;
  for (uint32_t index = 0; index < window->rows.count; index++) weight_left_ns += weight_of(window, index);
  int64_t taken_ns = max_ns(0, min_ns(cpu_ns, weight_left_ns + (weight_left_ns / SLACK_DIVISOR)));
  int64_t left_ns = taken_ns;
  for (uint32_t index = 0; weight_left_ns > 0; index++) {
    int64_t weight_ns = weight_of(window, index);
    int64_t amount_ns = share_ns(left_ns, weight_ns, weight_left_ns);
    recording_add(window, index, VALUE_CPU, amount_ns);
    recording_add(window, index, VALUE_WALL, amount_ns - weight_ns);
    weight_left_ns -= weight_ns;
    left_ns -= amount_ns;
  }
  return taken_ns - left_ns;
}

// A small remainder is carried over to the next window, so that it does not clutter small profiles.
void other_threads_charge(session *self, int64_t now_ns) {
  if (!NIL_P(self->threads) || !recording_has(self->window, VALUE_CPU)) return;
  int64_t process_cpu_ns = cpu_clock_process_ns();
  int64_t burnt_ns = process_cpu_ns - self->process_cpu_ns;
  self->process_cpu_ns = process_cpu_ns;
  self->unexplained_ns += burnt_ns - self->window->cpu_ns;
  if (self->native) self->unexplained_ns -= charge_stacks(self->window, self->unexplained_ns);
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
