#include "platform/vm_fibers.h"

#include <ruby/fiber/scheduler.h>
#include <ruby/version.h>

#include "platform/objects.h"
#include "platform/peek.h"

// How far the survey looks into a Fiber's struct and a thread's.
enum { FIBER_WORDS = 128, THREAD_WORDS = 256, CONTEXT_WORDS = 16 };
enum { HALF_WORD_BITS = 32 };
// All Ractors take their fibers' stacks from one pool. Without a lock, the survey's fiber could get another's stack.
enum { LOCKS_FIBER_STACKS = RUBY_API_VERSION_MAJOR >= 4 };

// All but the scheduler's count from the execution context.
static struct {
  int object;
  int thread;
  int resumer;
  int scheduler;
} words;
static VALUE outcome = Qnil; // of the survey

void vm_fibers_read(bool on) { vm_stack_layout.resumer_word = on && RTEST(outcome) ? words.resumer : 0; }

vm_fiber vm_fiber_of_object(VALUE fiber) {
  const uintptr_t *data = RTYPEDDATA_DATA(fiber);
  return data ? data + vm_stack_layout.context_word : NULL;
}

VALUE vm_fiber_object(vm_fiber fiber) { return fiber[words.object]; }
vm_thread vm_fiber_thread(vm_fiber fiber) { return (vm_thread)fiber[words.thread]; }
VALUE vm_scheduler_of(vm_thread thread) { return thread[words.scheduler]; }

// Some of Ruby's getters take a Thread and read a word or two of its struct. This is one with a struct of ours.
static struct RTypedData stand_in_thread(uintptr_t *thread) {
  struct RTypedData object = *RTYPEDDATA(rb_thread_main());
  object.data = thread;
  return object;
}

// Ruby's getter reads the variables of a thread's running fiber, and nothing else of the thread.
VALUE vm_fiber_local(vm_fiber fiber, ID key) {
  uintptr_t thread[THREAD_WORDS];
  thread[vm_stack_layout.fiber_word] = (uintptr_t)fiber;
  struct RTypedData object = stand_in_thread(thread);
  return rb_thread_local_aref((VALUE)&object, key);
}

static int depth_of(vm_fiber fiber) {
  const uintptr_t *end = (const uintptr_t *)fiber[FIBER_STACK] + fiber[FIBER_STACK_WORDS];
  if (!fiber[FIBER_STACK] || !fiber[FIBER_TOP_FRAME]) return 0;
  return (int)((end - (const uintptr_t *)fiber[FIBER_TOP_FRAME]) / vm_stack_layout.frame_words) - 1;
}

bool vm_fiber_is_empty(vm_fiber fiber) { return depth_of(fiber) == 0; }

// The outermost frame is left out: a scheduler may wrap each task in a block of its own.
bool vm_fiber_was_left_by(vm_fiber fiber, VALUE receiver, int depth) {
  int inner_frames = depth_of(fiber) - 1;
  const uintptr_t *control = (const uintptr_t *)fiber[FIBER_TOP_FRAME];
  if (inner_frames <= 0 || (*(const uintptr_t *)control[CONTROL_ENVIRONMENT] & KIND_MASK) != KIND_C_METHOD)
    return false;
  for (int level = 0; level < depth && level < inner_frames; level++, control += vm_stack_layout.frame_words) {
    if (control[CONTROL_SELF] == receiver) return true;
  }
  return false;
}

// 0 if no word in that range has the value.
static int word_with(const uintptr_t *base, int from, int until, uintptr_t value) {
  for (int index = from; index < until; index++) {
    uintptr_t word = 0;
    if (peek(&(peeker){0}, (uintptr_t)(base + index), &word) && word == value) return index;
  }
  return 0;
}

// Ruby's getter gives the scheduler if a 32-bit count is zero. So each word gets its own number, in its upper half.
static bool find_scheduler(void) {
  uintptr_t thread[THREAD_WORDS];
  for (uintptr_t index = 0; index < THREAD_WORDS; index++) thread[index] = index << HALF_WORD_BITS;
  struct RTypedData object = stand_in_thread(thread);
  words.scheduler = word_with(thread, 1, THREAD_WORDS, rb_fiber_scheduler_current_for_thread((VALUE)&object));
  return words.scheduler && vm_scheduler_of(vm_thread_of(rb_thread_current())) == rb_fiber_scheduler_get();
}

static ID probe_key(void) { return rb_intern("__profiler_probe__"); }

// The body of the survey's fiber.
static VALUE probe(RB_BLOCK_CALL_FUNC_ARGLIST(resumer, unused)) {
  (void)unused, (void)argc, (void)argv, (void)blockarg;
  vm_thread thread = vm_thread_of(rb_thread_current());
  vm_fiber fiber = vm_fiber_of(thread);
  VALUE object = rb_fiber_current();
  intptr_t context_word = ((intptr_t)fiber - (intptr_t)RTYPEDDATA_DATA(object)) / (intptr_t)sizeof *fiber;
  if (context_word <= 0 || context_word >= FIBER_WORDS) return Qfalse;
  if (!vm_stack_layout.context_word) vm_stack_layout.context_word = (int)context_word; // see vm_survey_passes
  words.object = word_with(fiber, (int)-context_word, 0, object);
  words.thread = word_with(fiber, 1, CONTEXT_WORDS, (uintptr_t)thread);
  words.resumer = word_with(fiber, 1, FIBER_WORDS, (uintptr_t)RTYPEDDATA_DATA(resumer));
  if (!words.object || !words.thread || !words.resumer) return Qfalse;
  rb_thread_local_aset(rb_thread_current(), probe_key(), object);
  return rb_fiber_yield(1, (VALUE[]){Qtrue});
}

static VALUE run_probe(RB_UNUSED_VAR(VALUE unused)) {
  VALUE current = rb_fiber_current();
  VALUE object = rb_fiber_new(probe, Qnil);
  if (!RTEST(rb_fiber_resume(object, 1, &current))) return Qfalse;
  vm_fiber fiber = vm_fiber_of_object(object);
  bool agrees = vm_fiber_of_object(current) == vm_fiber_of(vm_thread_of(rb_thread_current())) &&
                fiber[words.resumer] == 0 && !vm_fiber_is_empty(fiber) && vm_fiber_local(fiber, probe_key()) == object;
  rb_fiber_resume(object, 0, NULL);
  return agrees && vm_fiber_is_empty(fiber) && find_scheduler() ? Qtrue : Qfalse;
}

// As on a frozen thread, or when there is no memory for a fiber's stack. The next session tries again.
static VALUE put_off(RB_UNUSED_VAR(VALUE unused), RB_UNUSED_VAR(VALUE error)) { return Qnil; }

bool vm_fibers_survey_passes(void) {
  if (NIL_P(outcome) && (LOCKS_FIBER_STACKS || objects_have_one_ractor())) {
    VALUE found = rb_rescue2(run_probe, Qnil, put_off, Qnil, rb_eFrozenError, rb_path2class("FiberError"), (VALUE)0);
    if (NIL_P(outcome)) outcome = found;
  }
  return RTEST(outcome);
}
