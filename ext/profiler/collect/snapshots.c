#include "collect/snapshots.h"

#include "collect/gc_time.h"
#include "collect/native_ticks.h"
#include "collect/noted_labels.h"
#include "collect/source.h"
#include "collect/tick_weights.h"
#include "collect/waits.h"
#include "platform/gc_lock.h"
#include "platform/job.h"
#include "platform/vm_frames.h"
#include "threads/helper_thread.h"

// A batch is due at this age or size.
#define BATCH_NS (100 * MILLISECOND_NS)
enum { BATCH_SNAPSHOTS = 128 };
// C stacks are large, so they are drained after fewer ticks than Ruby stacks are.
enum { CAPTURES_BEFORE_JOB = 256 };
// A copy is timed by the wall clock, which needs no system call. We assume that a copy which exceeds these limits was
// preempted, and cap its cost.
enum { MOST_COPY_NS = 50000, MOST_FRAME_NS = 200 };

static _Atomic bool keeps_times; // with a timeline, equal stacks are kept apart, each with its own time stamp
static _Atomic bool is_due;
static _Atomic int capture_count;
static _Atomic int64_t last_signal_ns;
static int64_t first_ns; // of the batch, or 0

bool snapshots_are_due(void) { return atomic_load_explicit(&is_due, memory_order_relaxed); }
int64_t snapshots_last_signal_ns(void) { return last_signal_ns; }

bool snapshots_need_job(const tracked_thread *thread) {
  if (snapshot_queue_is_half_full() || capture_count >= CAPTURES_BEFORE_JOB) return true;
  // On Ruby 3.1 no hook drains snapshots, and threads that take turns are interrupted anyway.
  bool may_interrupt = !vm_stack_has_seen_jit() || (!VM_HAS_GVL_HOOKS && threads_count() > 1);
  if (may_interrupt && is_due) return true;
  if (!thread) return false;
  if (may_interrupt && !cpu_handle_usable(thread_native_clock(thread))) return true; // only it can read its clock
  return !thread_is_bound(thread) || noted_labels_are_due(thread) ||
         (helper_threads_parked() && !thread_ractor(thread));
}

void snapshots_trim(void) {
  snapshot_queue_trim();
  if (snapshot_queue_length() > 0) return;
  is_due = false;
  first_ns = 0;
  capture_count = 0;
}

// Returns the depth, or 0 on failure. It tries again if the labels changed during the copy, because they may not match
// the stack.
static int copy(const tracked_thread *thread, stack_state state, VALUE *context) {
  enum { TRIES = 3 };
  for (int tries = 0; tries < TRIES; tries++) {
    uint32_t changes = thread->state.labels.changes;
    vm_fiber fiber = vm_fiber_of(thread_vm(thread));
    *context = noted_labels_at(thread, fiber);
    int depth = vm_stack_copy(fiber, state, snapshot_queue_scratch(), SNAPSHOT_DEPTH_LIMIT);
    if (depth < 0) return 0;
    if (state == STACK_INTERRUPTED) return depth;
    if (*context == noted_labels_at(thread, fiber) && changes == thread->state.labels.changes) return depth;
  }
  return 0;
}

// Needs platform/gc_lock.h. Returns NULL if no snapshot can be taken.
static snapshot *add(snapshot wanted, stack_state state, bool copies, snapshot_cutter *cutter) {
  int64_t now_ns = clock_wall_ns();
  VALUE context = Qnil;
  if (!sessions_active || !vm_stacks_are_read() || !thread_vm(wanted.thread)) return NULL;
  int depth = copies ? copy(wanted.thread, state, &context) : 0;
  if (copies && (depth == 0 || (context == Qundef && !wanted.listener))) return NULL;
  wanted.may_merge &= !keeps_times;
  int kept = cutter ? cutter(wanted.thread, snapshot_queue_scratch(), depth) : depth;
  wanted.is_cut = kept < depth;
  snapshot *taken = snapshot_queue_add(&wanted, context, kept);
  if (!taken) return NULL;

  taken->at_ns = wanted.at_ns ? wanted.at_ns : now_ns;
  tick_weights_add(&taken->weights, &wanted.weights, 1);
  tick_weights_add(&taken->thread->state.queued.weights, &wanted.weights, 1);
  gc_time_note_ticks(taken->thread, wanted.weights.gc_ns);
  taken->copies += copies;
  taken->copying_ns += min_ns(clock_wall_ns() - now_ns, MOST_COPY_NS + ((int64_t)depth * MOST_FRAME_NS));
  if (!first_ns) first_ns = now_ns;
  if (!is_due && (now_ns - first_ns >= BATCH_NS || snapshot_queue_length() >= BATCH_SNAPSHOTS)) is_due = true;
  return taken;
}

// A major collection can compact the heap. `mark` pins the frames of threads that hold a GVL, and no others.
static bool frames_may_move(void) { return rb_during_gc() && objects_collection_is_major(); }

snapshot_outcome snapshots_add(snapshot wanted, bool copies) {
  if (copies && frames_may_move()) return SNAPSHOT_BUSY;
  return add(wanted, STACK_RUNNING, copies, NULL) ? SNAPSHOT_TAKEN : SNAPSHOT_IMPOSSIBLE;
}

snapshot_outcome snapshots_take(snapshot wanted, const void *signal, bool holds_gvl) {
  if (!gc_lock_try()) return SNAPSHOT_BUSY;
  __attribute__((cleanup(gc_lock_leave), unused)) bool is_locked = true;
  if (!holds_gvl && frames_may_move()) return SNAPSHOT_BUSY;
  snapshot *taken = add(wanted, signal ? STACK_INTERRUPTED : STACK_RUNNING, true, NULL);
  if (!taken) return SNAPSHOT_IMPOSSIBLE;
  if (signal) last_signal_ns = taken->at_ns;
  if (signal && wanted.phase == GC_NONE) capture_count += native_ticks_capture(taken->thread, &taken->captures, signal);
  return SNAPSHOT_TAKEN;
}

snapshot_outcome snapshots_take_for(tracked_thread *thread, stack_state state, snapshot_listener *listener,
                                    int64_t payload, snapshot_cutter *cutter) {
  if (!gc_lock_try()) return SNAPSHOT_BUSY;
  __attribute__((cleanup(gc_lock_leave), unused)) bool is_locked = true;
  if (frames_may_move() && !waits_holds_gvl(thread)) return SNAPSHOT_BUSY;
  if (!add((snapshot){.thread = thread, .listener = listener, .payload = payload}, state, true, cutter))
    return SNAPSHOT_IMPOSSIBLE;
  if (snapshots_need_job(NULL)) job_request();
  return SNAPSHOT_TAKEN;
}

static void follow_sessions(RB_UNUSED_VAR(const session *changed)) {
  bool timeline = false;
  for (const session *each = sessions_first(); each; each = each->next) timeline |= each->settings.timeline;
  keeps_times = timeline;
}

// A tick may copy this thread's frames and labels later in the same pause.
static void pin(const tracked_thread *thread) {
  rb_gc_mark(noted_labels_at(thread, vm_fiber_of(thread_vm(thread))));
  raw_frame *frames = snapshot_queue_scratch();
  int depth = vm_stack_copy(vm_fiber_of(thread_vm(thread)), STACK_INTERRUPTED, frames, SNAPSHOT_DEPTH_LIMIT);
  for (int level = 0; level < depth; level++) {
    if (!(frames[level].flags & FLAG_C_FRAME)) vm_frames_mark_word(frames[level].code);
    vm_frames_mark_word(frames[level].method);
  }
}

static void mark(void) {
  snapshot_queue_mark();
  if (!sessions_active || !vm_stacks_are_read() || !objects_collection_is_major()) return;
  THREADS_EACH(thread) {
    if (waits_holds_gvl(thread) && !thread_has_exited(thread)) pin(thread);
  }
}

// The snapshots' C stacks need no release, because collect/native_ticks.c discards all of the parent's captures.
static void after_fork(void) {
  snapshot_queue_clear();
  snapshots_trim();
}

const source snapshots_source = {
    .start = follow_sessions, .stop = follow_sessions, .mark = mark, .after_fork = after_fork};
