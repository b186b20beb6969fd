#include "threads/walk.h"

#include "platform/vm.h"
#include "platform/vm_frames.h"

// Ruby's default stack holds about 12,000 frames. A stack deeper than DEPTH_LIMIT loses its outermost frames.
enum { FIRST_CAPACITY = 512, DEPTH_LIMIT = 1 << 18 };

static frame *frames;
static raw_frame *scratch; // as long as `frames`
static int capacity;

static bool grow(void) {
  int wanted = capacity ? capacity * 2 : FIRST_CAPACITY;
  frame *block = wanted <= DEPTH_LIMIT ? malloc((size_t)wanted * (sizeof *frames + sizeof *scratch)) : NULL;
  if (!block) return false;
  free(frames);
  frames = block;
  scratch = (raw_frame *)(block + wanted);
  capacity = wanted;
  return true;
}

static stack finish(int depth) {
  if (depth > 0 && depth == capacity) frames[depth - 1] = marker_frame(MARKER_TRUNCATED);
  return (stack){.frames = frames, .depth = depth};
}

// Returns a depth of -1 if the stack does not fit. A running thread's stack can change during the copy, so each of its
// words is checked.
static stack read_vm_stack(vm_fiber fiber, stack_state state) {
  int count = 0;
  do {
    count = vm_stack_copy(fiber, state, scratch, capacity);
  } while (count < 0 && grow());
  bool *is_whole = state == STACK_RUNNING ? &(bool){true} : NULL;
  return (stack){.frames = frames, .depth = count < 0 ? -1 : vm_frames_resolve(scratch, count, is_whole, frames)};
}

static stack or_empty(stack walked) { return walked.depth < 0 ? (stack){0} : walked; }

// `thread` is nil for the calling thread.
static stack ask_ruby(VALUE thread) {
  if (capacity == 0 && !grow()) return (stack){0};
  int depth = 0;
  do {
    VALUE *handles = (VALUE *)scratch;
    int *lines = (int *)(handles + capacity);
    depth = vm_profile_frames(thread, capacity, handles, lines);
    for (int at = 0; at < depth; at++) frames[at] = (frame){.handle = handles[at], .line = lines[at]};
  } while (depth == capacity && grow());
  return or_empty(finish(depth));
}

static stack walk_at_safepoint(const tracked_thread *thread, VALUE subject) {
  if (!vm_stacks_are_read()) return ask_ruby(subject);
  stack walked = read_vm_stack(vm_fiber_of(thread_vm(thread)), STACK_AT_SAFEPOINT);
  return walked.depth < 0 ? ask_ruby(subject) : walked;
}

stack walk_current_thread(const tracked_thread *thread) { return walk_at_safepoint(thread, Qnil); }

stack walk_other_thread(const tracked_thread *thread) {
  VALUE subject = thread_object(thread);
  if (!thread_is_parallel(thread)) return walk_at_safepoint(thread, subject == rb_thread_current() ? Qnil : subject);
  return vm_stacks_are_read() ? or_empty(read_vm_stack(vm_fiber_of(thread_vm(thread)), STACK_RUNNING)) : (stack){0};
}

stack walk_fiber(vm_fiber fiber) { return or_empty(read_vm_stack(fiber, STACK_AT_SAFEPOINT)); }

stack walk_interned(const stack_tree *tree, uint32_t leaf) {
  int depth = 0;
  for (uint32_t at = leaf; at < tree->nodes.count; at = ((stack_node *)table_at(&tree->nodes, at))->parent) depth++;
  while (depth >= capacity && grow()) continue;
  for (int level = 0; level < depth && level < capacity; level++) {
    const stack_node *node = table_at(&tree->nodes, leaf);
    frames[level] = *stack_tree_frame(tree, node->frame);
    frames[level].line = node->line;
    leaf = node->parent;
  }
  return finish(depth < capacity ? depth : capacity);
}

size_t walk_bytes(void) { return (size_t)capacity * (sizeof *frames + sizeof *scratch); }
