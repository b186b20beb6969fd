// Records where every thread is at a cut, for `profiler attach --snapshot`. The rows of time cannot show that, because
// a thread gets no row if its meters have gained nothing, and may have moved since its last row. So each thread gets
// one more row, which has no state.
#include "collect/noted_labels.h"
#include "collect/source.h"
#include "threads/walk.h"

static void cut(session *cut_session, int64_t now_ns) {
  if (!cut_session->is_dump) return;
  recording *window = cut_session->window;
  THREADS_EACH(thread) {
    const ledger *thread_ledger = session_ledger(cut_session, thread);
    if (!thread_ledger || thread_has_exited(thread)) continue;
    stack walked = walk_other_thread(thread);
    row_key key = {.end_ns = now_ns,
                   .stack = stack_tree_intern(&window->stacks, &walked, cut_session->settings.max_depth),
                   .labels = label_sets_intern(&window->labels, noted_labels_of(thread)),
                   .thread = thread_ledger->thread,
                   .state = STATE_NONE};
    recording_add(window, recording_row(window, key), VALUE_SAMPLES, 1);
  }
}

const source thread_dump_source = {.cut = cut};
