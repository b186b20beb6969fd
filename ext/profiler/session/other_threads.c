#include "session/other_threads.h"

#include "collect/native_ticks.h"
#include "session/sessions.h"

// A thread that blocks SIGPROF is never seen, and its time must not go to those that are.
// The slack is for threads that end between two signals.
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

// Until the window ends, a row's wall time is its weight.
static void note(session *target, const capture *first) {
  recording *window = target->window;
  if (!NIL_P(target->threads) || !recording_has(window, VALUE_CPU)) return;
  row_key key = {.end_ns = clock_wall_ns(), .labels = LABELS_NONE, .thread = THREAD_OTHER, .state = STATE_RUNNING};
  for (const capture *each = first; each; each = each->next) {
    key.stack = intern(window, &each->stack);
    uint32_t row_index = recording_row(window, key);
    key.end_ns = max_ns(window->started_ns, key.end_ns - each->weight_ns);
    if (row_index == TABLE_NONE) continue;
    recording_add(window, row_index, VALUE_SAMPLES, each->ticks);
    recording_add(window, row_index, VALUE_WALL, each->weight_ns);
  }
}

void native_others_collect(void) {
  capture *first = native_ticks_take_others();
  uint64_t lost = native_ticks_take_lost();
  for (session *each = first || lost ? sessions_first() : NULL; each; each = each->next) {
    if (!each->native) continue;
    each->window->dropped += lost;
    note(each, first);
  }
  captures_release(first);
}

static int64_t weight_of(const recording *window, uint32_t row_index) {
  const row *each = table_at(&window->rows, row_index);
  bool noted = each->key.thread == THREAD_OTHER && each->key.state == STATE_RUNNING && each->values[VALUE_CPU] == 0;
  return noted ? each->values[VALUE_WALL] : 0;
}

int64_t native_others_charge(recording *window, int64_t cpu_ns) {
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
