#include "collect/mallocs.h"

#include <sched.h>

#include "collect/drain.h"
#include "collect/snapshots.h"
#include "collect/source.h"
#include "collect/waits.h"
#include "malloc/malloc_hooks.h"
#include "platform/job.h"
#include "platform/objects.h"
#include "platform/transient_heap.h"
#include "threads/labels.h"
#include "threads/walk.h"

// For a line that allocates 50 MB, the standard error is 3.6% with the first `usual_stride`, and 5% with the second.
static const byte_pace WITHOUT_TARGET = {.first_stride = 2 << 10, .usual_stride = 64 << 10, .time_per_cost = 20};
static const byte_pace WITH_TARGET = {.first_stride = 128 << 10, .usual_stride = 128 << 10, .time_per_cost = 150};

// Another thread holds platform/gc_lock.h for less than this, unless it is preempted.
#define SNAPSHOT_PATIENCE_NS MILLISECOND_NS

// Blocks must be recorded in order with objects, so a drain cannot stop halfway. Small batches keep it short instead.
enum { BATCH_BLOCKS = 128 };

static const byte_pace *pace;      // NULL while the hooks are off
static _Atomic int waiting_blocks; // sampled since the last drain

// Runs in the malloc hooks. A native thread can outlive its Ruby thread. With M:N threads it can also go on to run an
// untracked one, such as an exporter's, and the record then has no clock.
static tracked_thread *calling_thread(void) {
  tracked_thread *thread = sessions_active && ruby_native_thread_p() ? threads_of_this_native_thread() : NULL;
  if (!thread || thread_has_exited(thread)) return NULL;
  return thread_migrates(thread) && thread_native_clock(thread) == CPU_HANDLE_NONE ? NULL : thread;
}

// Runs inside malloc.
static bool is_wanted(void) {
  if (!sessions_active || transient_heap_is_moving()) return false;
  const tracked_thread *thread = calling_thread();
  return !thread || (!thread_ractor(thread) && !thread->state.allocations.is_profiling);
}

static void record(const sample *seen, int64_t id) {
  sampled_block *block = sampled_blocks_at(id);
  if (!malloc_hooks_are_following(block)) return;
  int64_t started_ns = clock_wall_ns();
  block->is_recorded = true;
  sample placed = *seen;
  placed.kind = SAMPLE_BLOCK;
  placed.block_id = id;
  placed.block = block;
  sessions_record(&placed);
  byte_sampler_charge(clock_wall_ns() - started_ns);
}

// Runs inside malloc. Ruby handles a stack overflow with a longjmp, which would leave platform/gc_lock.h held.
static bool take_snapshot(tracked_thread *thread, uint32_t id, int64_t started_ns) {
  if (waits_holds_gvl(thread) && ruby_stack_check()) return false;
  for (;;) {
    snapshot_outcome outcome = snapshots_take_for(thread, STACK_INTERRUPTED, record, id, NULL);
    if (outcome != SNAPSHOT_BUSY) return outcome == SNAPSHOT_TAKEN;
    if (rb_during_gc() || clock_wall_ns() - started_ns > SNAPSHOT_PATIENCE_NS) return false;
    sched_yield();
  }
}

// Runs inside malloc.
static void on_sample(uint32_t id) {
  tracked_thread *thread = calling_thread();
  if (!thread) return;
  sampled_block *block = sampled_blocks_at(id);
  block->thread = thread;
  block->born = objects_collections_begun();
  // The GC's own memory, such as its mark stack, has little to do with the line that triggered the collection.
  block->is_collectors = rb_during_gc() && (waits_holds_gvl(thread) || !vm_stacks_are_read());
  if (block->is_collectors) return;
  int64_t started_ns = clock_wall_ns();
  if (!take_snapshot(thread, id, started_ns) || ++waiting_blocks >= BATCH_BLOCKS) job_request();
  byte_sampler_charge(clock_wall_ns() - started_ns);
}

// Runs inside free.
static void on_free(uint32_t id) { sampled_blocks_at(id)->was_collected = calling_thread() && rb_during_gc(); }

// Runs inside dlopen.
static void on_load(void) {
  if (calling_thread()) job_request();
}

// A block without a snapshot gets its thread's current stack, which is usually at the first safepoint after the malloc.
static void record_late(uint32_t id, const sampled_block *block) {
  tracked_thread *thread = block->thread && thread_object(block->thread) ? block->thread : NULL;
  frame collector = marker_frame(MARKER_GC);
  sample seen = {.thread = thread, .context = Qnil};
  if (block->is_collectors) {
    seen.stack = (stack){&collector, 1};
  } else if (thread && !thread_has_exited(thread) && !thread_is_parallel(thread)) {
    seen.stack = thread_object(thread) == rb_thread_current() ? walk_current_thread(thread) : walk_other_thread(thread);
    seen.context = labels_of(thread_object(thread));
  }
  record(&seen, id);
}

static void on_event(uint32_t id, block_event event) {
  const sampled_block *block = sampled_blocks_at(id);
  if (event == BLOCK_ALLOCATED && !block->is_recorded) record_late(id, block);
  for (session *each = sessions_first(); each; each = each->next) {
    if (each->heap && event == BLOCK_ALLOCATED) heap_add_block(each->heap, id);
    if (each->heap && event == BLOCK_FREED) heap_remove_block(each->heap, id, block->was_collected);
  }
}

// The log is taken before the drain. A block's snapshot is taken before the block is logged, so the drain then finds
// the snapshot of every block in the log.
void mallocs_drain(void) {
  SAMPLER_LOCK();
  if (sampled_blocks_have_events() && !ruby_stack_check()) {
    waiting_blocks = 0;
    block_events events = sampled_blocks_take_events();
    drain_listener(record);
    sampled_blocks_replay(events, on_event);
  }
  uint64_t dropped = malloc_hooks_take_dropped();
  for (session *each = sessions_first(); each; each = each->next) {
    if (each->heap) heap_remove_dead_objects(each->heap);
    if (session_wants_memory(each)) each->window->dropped += dropped;
  }
}

void mallocs_follow_sessions(bool allowed) {
  const byte_pace *wanted = NULL;
  for (const session *each = sessions_first(); each && allowed; each = each->next) {
    if (session_wants_memory(each) && wanted != &WITHOUT_TARGET) {
      wanted = each->governor.target > 0 ? &WITH_TARGET : &WITHOUT_TARGET;
    }
  }
  if (!wanted) malloc_hooks_stop();
  if (wanted && wanted != pace) malloc_hooks_start(*wanted);
  pace = wanted;
  if (!wanted) mallocs_drain();
}

static void init(void) {
  static const malloc_listener listener = {
      .wants = is_wanted, .on_sample = on_sample, .on_free = on_free, .on_load = on_load};
  malloc_hooks_init(&listener, (const void *)ruby_xmalloc);
}

static void poll(bool in_job) {
  if (!pace || !in_job) return;
  malloc_hooks_follow_libraries(false);
  mallocs_drain();
}

static void settle(void) {
  malloc_hooks_follow_libraries(true);
  mallocs_drain();
}

static void end_thread(RB_UNUSED_VAR(tracked_thread *ended)) {
  if (pace) mallocs_drain();
}

static void cut(session *ending, RB_UNUSED_VAR(int64_t now_ns)) {
  ending->window->lacks_blocks = session_wants_memory(ending) && !malloc_hooks_are_on();
}

const source mallocs_source = {.init = init,
                               .end_thread = end_thread,
                               .poll = poll,
                               .settle = settle,
                               .cut = cut,
                               .after_fork = malloc_hooks_after_fork};
