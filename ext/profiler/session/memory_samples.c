#include "session/memory_samples.h"

static row_key key_of(session *target, uint32_t thread, const sample *seen) {
  recording *window = target->window;
  if (!seen->thread) return (row_key){.stack = STACK_OTHER_THREADS, .labels = LABELS_NONE, .thread = thread};
  return (row_key){.stack = stack_tree_intern(&window->stacks, &seen->stack, target->settings.max_depth),
                   .labels = label_sets_intern(&window->labels, seen->context),
                   .thread = thread};
}

static uint32_t row_of(session *target, uint32_t thread, const sample *seen, VALUE klass) {
  row_key key = key_of(target, thread, seen);
  key.allocated = recording_class(target->window, klass);
  return recording_row(target->window, key);
}

void memory_samples_record_object(session *target, uint32_t thread, const sample *seen) {
  if (!session_wants_memory(target)) return;
  recording *window = target->window;
  uint32_t row_index = row_of(target, thread, seen, seen->klass);
  int64_t slot_bytes = objects_slot_bytes(seen->object);
  recording_add(window, row_index, VALUE_ALLOC_OBJECTS, seen->ticks);
  recording_add(window, row_index, VALUE_ALLOC_SPACE, seen->ticks * slot_bytes);
  sampling_error_add(&window->objects_error, seen->ticks, 1);
  sampling_error_add(&window->space_error, seen->ticks * slot_bytes, slot_bytes);
  if (target->heap && !heap_follow(target->heap, seen->object, seen->klass, &seen->stack, row_index, seen->ticks)) {
    window->dropped++;
  }
}

void memory_samples_record_block(session *target, uint32_t thread, const sample *seen) {
  if (!session_wants_memory(target)) return;
  const sampled_block *block = seen->block;
  uint32_t row_index = row_of(target, thread, seen, CLASS_OF_BLOCKS);
  recording_add(target->window, row_index, VALUE_ALLOC_SPACE, block->allocated);
  if (block->bytes != block->size) sampling_error_add(&target->window->space_error, block->allocated, 0);
  if (target->heap) heap_place_block(target->heap, seen->block_id, block, &seen->stack, row_index);
}

// The sampler's high-water mark is the lowest of all windows' marks, so this window may already have counted some of
// the growth.
void memory_samples_record_growth(session *target, uint32_t thread, const sample *seen) {
  recording *window = target->window;
  int64_t bytes = min_ns(seen->ticks, recording_unplaced_growth(window));
  if (bytes <= 0) return;
  row_key key = key_of(target, thread, seen);
  key.state = STATE_RUNNING;
  key.end_ns = seen->end_ns;
  recording_add(window, recording_row(window, key), VALUE_RSS_GROWTH, bytes);
  window->placed_growth += bytes;
}
