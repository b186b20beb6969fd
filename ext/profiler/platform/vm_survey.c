#include "platform/vm_survey.h"

#include <pthread.h>
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/fiber/scheduler.h>
#include <ruby/ractor.h>
#include <ruby/thread.h>
#include <ruby/version.h>

#include "platform/interrupt_locks.h"
#include "platform/job.h"
#include "platform/objects.h"
#include "platform/peek.h"
#include "platform/vm.h"
#include "platform/vm_fibers.h"
#include "platform/vm_frames.h"
#include "platform/vm_ractors.h"

// How far the survey looks into each struct.
enum { THREAD_HEAD_WORDS = 16, THREAD_WORDS = 128, FIBER_WORDS = 128, CONTEXT_WORDS = 16 };
enum { RACTOR_HEAD_WORDS = 64, RACTOR_WORDS = 512, LEAST_FRAME_WORDS = 6, MOST_FRAME_WORDS = 12 };

static vm_thread current_thread(void) { return vm_thread_of(rb_thread_current()); }

// Threads can switch during the survey, so several may run it at once. Each offset is written only once, because the
// ticker reads it as soon as one survey has passed. Returns false if `value` is 0, which means not found.
static bool learn(int *finding, int value) {
  if (!*finding) *finding = value;
  return value != 0;
}

// Returns the index of the first word in that range that has the value, or 0.
static int word_with(const void *base, int from, int until, uintptr_t value) {
  for (int index = from; index < until; index++) {
    if (peek_word((uintptr_t)base, index) == value) return index;
  }
  return 0;
}

// Stacks

// This program has one frame of each kind that is read differently. `binding` moves the environments off the stack.
static const char PROGRAM[] = "class << self\n"
                              "  def inner\n"
                              "    'a' =~ /a/\n"
                              "    probe\n"
                              "  end\n"
                              "  define_method(:defined) do\n"
                              "    ::Kernel.binding\n"
                              "    instance_eval('inner')\n"
                              "  end\n"
                              "  def outer = instance_exec { defined }\n"
                              "end\n"
                              "outer";
static const struct {
  frame_kind kind;
  const char *method;
} EXPECTED[] = {{FRAME_METHOD, "probe"},         {FRAME_METHOD, "inner"},   {FRAME_EVAL, "defined"},
                {FRAME_METHOD, "instance_eval"}, {FRAME_METHOD, "defined"}, {FRAME_BLOCK, "outer"},
                {FRAME_METHOD, "instance_exec"}, {FRAME_METHOD, "outer"}};
enum { EXPECTED_DEPTH = sizeof EXPECTED / sizeof *EXPECTED };

// Finds the thread's pointer to its fiber: the word that leads to a stack whose top two frames both have `receiver` as
// their self. The distance between those frames is the size of a control frame.
static bool find_stack(vm_thread thread, VALUE receiver) {
  for (int word = 0; word < THREAD_HEAD_WORDS; word++) {
    uintptr_t start = peek_word(thread[word], FIBER_STACK);
    uintptr_t end = start + (peek_word(thread[word], FIBER_STACK_WORDS) * sizeof end);
    uintptr_t top = peek_word(thread[word], FIBER_TOP_FRAME);
    if (top <= start || top >= end || peek_word(top, CONTROL_SELF) != receiver) continue;
    for (int size = LEAST_FRAME_WORDS; size <= MOST_FRAME_WORDS; size++) {
      if (peek_word(top, size + CONTROL_SELF) != receiver || (end - top) % (size * sizeof end) != 0) continue;
      return learn(&vm_layout.fiber_word, word) && learn(&vm_layout.frame_words, size);
    }
  }
  return false;
}

static bool is_method_named(VALUE method, const char *name) {
  return vm_frames_called_id(method) == rb_intern(name) && RB_TYPE_P(vm_frames_owner(method), T_CLASS);
}

// For a method made by define_method, rb_profile_frames returns the instruction sequence and not the method entry.
static bool agrees_with_ruby(const raw_frame *raw) {
  VALUE handles[EXPECTED_DEPTH];
  int lines[EXPECTED_DEPTH];
  frame frames[EXPECTED_DEPTH];
  if (rb_profile_frames(0, EXPECTED_DEPTH, handles, lines) != EXPECTED_DEPTH) return false;
  if (raw[EXPECTED_DEPTH - 1].method != handles[0]) return false;
  if (vm_frames_resolve(raw, EXPECTED_DEPTH, &(bool){true}, frames) != EXPECTED_DEPTH) return false;
  for (int at = 0; at < EXPECTED_DEPTH; at++) {
    const frame *ours = &frames[at];
    if (ours->kind != EXPECTED[at].kind || (ours->handle != handles[at] && ours->code != handles[at])) return false;
    if (lines[at] != 0 && ours->line != lines[at]) return false;
    if (vm_frames_called_id(ours->handle) != rb_intern(EXPECTED[at].method)) return false;
  }
  return is_method_named(frames[0].handle, "probe");
}

// This is the C method `probe` that PROGRAM calls.
static VALUE probe_stack(VALUE receiver) {
  if (!find_stack(current_thread(), receiver)) return Qfalse;

  vm_fiber fiber = vm_fiber_of(current_thread());
  uintptr_t used_bytes = fiber[FIBER_STACK] + (fiber[FIBER_STACK_WORDS] * sizeof *fiber) - fiber[FIBER_TOP_FRAME];
  int limit = (int)(used_bytes / sizeof *fiber) / vm_layout.frame_words;
  raw_frame *raw = malloc(limit * sizeof *raw);
  int count = raw ? vm_stack_copy(fiber, STACK_INTERRUPTED, raw, limit) : 0;
  for (int at = 0; at < count; at++) raw[at].flags |= FLAG_UNSETTLED; // nothing is to be trusted yet
  bool agrees = count >= EXPECTED_DEPTH && agrees_with_ruby(raw + count - EXPECTED_DEPTH);
  free(raw);
  return agrees ? Qtrue : Qfalse;
}

static void *copy_ractor(void *words) {
  return peek(vm_layout.main_ractor, words, RACTOR_HEAD_WORDS * sizeof(uintptr_t)) ? words : NULL;
}

// Finds the word of the Ractor that points to this thread only while it holds the GVL.
static bool find_gvl_holder(void) {
  uintptr_t thread = (uintptr_t)current_thread();
  uintptr_t released[RACTOR_HEAD_WORDS];
  uintptr_t held[RACTOR_HEAD_WORDS];
  if (!rb_thread_call_without_gvl(copy_ractor, released, NULL, NULL) || !copy_ractor(held)) return false;
  for (int word = 0; word < RACTOR_HEAD_WORDS; word++) {
    if (held[word] == thread && released[word] != thread) return learn(&vm_layout.gvl_holder_word, word);
  }
  return false;
}

static VALUE survey_stacks(RB_UNUSED_VAR(VALUE unused)) {
  if (!peek_works()) return Qnil;
  if (sizeof(void *) != sizeof(uint64_t) || !vm_frames_init()) return Qfalse;

  VALUE subject = rb_obj_alloc(rb_cBasicObject);
  rb_define_singleton_method(subject, "probe", probe_stack, 0);
  // The program may have patched these two.
  rb_define_singleton_method(subject, "instance_eval", rb_obj_instance_eval, -1);
  rb_define_singleton_method(subject, "instance_exec", rb_obj_instance_exec, -1);
  VALUE source = rb_str_new_cstr(PROGRAM);
  bool agrees = RTEST(rb_funcallv(subject, rb_intern("instance_eval"), 1, &source));
  return agrees && (VM_HAS_GVL_HOOKS || find_gvl_holder()) ? Qtrue : Qfalse;
}

// Fibers

static ID probe_key(void) { return rb_intern("__profiler_probe__"); }

// This is the body of the survey's fiber. Setting its first variable creates the table of variables, which shows the
// word that points to that table.
static VALUE probe_fiber(RB_BLOCK_CALL_FUNC_ARGLIST(resumer, unused)) {
  (void)unused, (void)argc, (void)argv, (void)blockarg;
  vm_fiber fiber = vm_fiber_of(current_thread());
  VALUE object = rb_fiber_current();
  intptr_t context_word = ((intptr_t)fiber - (intptr_t)RTYPEDDATA_DATA(object)) / (intptr_t)sizeof *fiber;
  uintptr_t before[CONTEXT_WORDS];
  if (context_word <= 0 || context_word >= FIBER_WORDS || !peek((uintptr_t)fiber, before, sizeof before)) return Qfalse;
  rb_thread_local_aset(rb_thread_current(), probe_key(), object);
  int variables = FIBER_INTERRUPTS + 1;
  while (variables < CONTEXT_WORDS && (before[variables] || !fiber[variables])) variables++;

  bool found = learn(&vm_layout.context_word, (int)context_word) &&
               learn(&vm_layout.variables_word, variables % CONTEXT_WORDS) &&
               learn(&vm_layout.object_word, word_with(fiber, (int)-context_word, 0, object)) &&
               learn(&vm_layout.thread_word, word_with(fiber, 1, CONTEXT_WORDS, (uintptr_t)current_thread())) &&
               learn(&vm_layout.resumer_word, word_with(fiber, 1, FIBER_WORDS, (uintptr_t)RTYPEDDATA_DATA(resumer)));
  return found ? rb_fiber_yield(1, (VALUE[]){Qtrue}) : Qfalse;
}

static VALUE do_nothing(RB_UNUSED_VAR(VALUE self), RB_UNUSED_VAR(VALUE arguments)) { return Qnil; }

static VALUE find_scheduler(RB_UNUSED_VAR(VALUE unused)) {
  int word = word_with(current_thread(), 1, THREAD_WORDS, rb_fiber_scheduler_get());
  return learn(&vm_layout.scheduler_word, word) ? Qtrue : Qfalse;
}

// If the thread has no fiber scheduler, this sets a dummy one for a moment.
static VALUE survey_scheduler(void) {
  static const char *const METHODS[] = {"block", "unblock", "io_wait", "kernel_sleep", "fiber_interrupt"};
  if (!NIL_P(rb_fiber_scheduler_get())) return find_scheduler(Qnil);
  VALUE scheduler = rb_obj_alloc(rb_cBasicObject);
  for (size_t at = 0; at < sizeof METHODS / sizeof *METHODS; at++) {
    rb_define_singleton_method(scheduler, METHODS[at], do_nothing, -2);
  }
  rb_fiber_scheduler_set(scheduler);
  return rb_ensure(find_scheduler, Qnil, rb_fiber_scheduler_set, Qnil);
}

static VALUE survey_fibers(RB_UNUSED_VAR(VALUE unused)) {
  // All Ractors take their fibers' stacks from one pool, which has a lock only from Ruby 4.0 on.
  if (RUBY_API_VERSION_MAJOR < 4 && !objects_have_one_ractor()) return Qnil;
  VALUE current = rb_fiber_current();
  VALUE object = rb_fiber_new(probe_fiber, Qnil);
  if (!RTEST(rb_fiber_resume(object, 1, &current))) return Qfalse;

  vm_fiber fiber = vm_fiber_of_object(object);
  bool agrees = vm_fiber_of_object(current) == vm_fiber_of(current_thread()) && fiber[vm_layout.resumer_word] == 0 &&
                !vm_fiber_is_empty(fiber) && vm_fiber_local(fiber, probe_key()) == object;
  rb_fiber_resume(object, 0, NULL);
  return agrees && vm_fiber_is_empty(fiber) ? survey_scheduler() : Qfalse;
}

// Ractors

// Follows the list from `start`, and returns the offset of its link inside the main Ractor's struct, or 0.
static int word_in_main_ractor(uintptr_t start) {
  int steps = 0;
  for (uintptr_t at = peek_word(start, 0); at && at != start && steps++ < VM_LIST_LIMIT; at = peek_word(at, 0)) {
    uintptr_t word = (at - vm_layout.main_ractor) / sizeof at;
    if (word >= RACTOR_WORDS) continue;
    bool is_thread = peek_word(at, THREAD_RACTOR) == vm_layout.main_ractor &&
                     peek_word(at, THREAD_VM) == current_thread()[THREAD_VM];
    if (!is_thread) return (int)word;
  }
  return 0;
}

static bool request_sets_interrupt(void) {
  rb_thread_check_ints();
  if (vm_ractors_job_awaits(current_thread())) return false;
  job_request();
  return vm_ractors_job_awaits(current_thread());
}

static VALUE survey_ractors(RB_UNUSED_VAR(VALUE unused)) {
  if (!VM_NAMES_EVENT_THREADS) return Qfalse;
  vm_thread thread = current_thread();
  bool agrees =
      thread[THREAD_OBJECT] == rb_thread_current() &&
      peek_word(vm_layout.main_ractor, RACTOR_OBJECT) == vm_ask(rb_cRactor, "current") &&
      (uint32_t)peek_word(vm_layout.main_ractor, RACTOR_ID) == MAIN_RACTOR_ID &&
      learn(&vm_layout.ractor_link_word, word_in_main_ractor(thread[THREAD_VM] + (VM_RACTORS * sizeof *thread))) &&
      learn(&vm_layout.ractor_threads_word, word_in_main_ractor((uintptr_t)thread));
  if (!agrees) return Qfalse;
  return request_sets_interrupt() ? Qtrue : Qnil; // another request may have been pending
}

// Interrupt locks

static void unblock_nothing(RB_UNUSED_VAR(void *thread)) {}

// In a thread, the lock comes right before the function that interrupts a blocking call, and that function's argument.
static void *find_interrupt_lock(void *thread) {
  int lock_words = sizeof(pthread_mutex_t) / sizeof(uintptr_t);
  int function = word_with(thread, THREAD_HEAD_WORDS, THREAD_WORDS, (uintptr_t)unblock_nothing);
  bool found = function && peek_word((uintptr_t)thread, function + 1) == (uintptr_t)thread;
  return found && learn(&vm_layout.interrupt_lock_word, function - lock_words) ? thread : NULL;
}

static VALUE survey_interrupt_locks(RB_UNUSED_VAR(VALUE unused)) {
  void *thread = (void *)current_thread();
  return rb_thread_call_without_gvl(find_interrupt_lock, thread, unblock_nothing, thread) ? Qtrue : Qfalse;
}

// Postpones a part that raised, as when the program has removed a core method, the thread is frozen, or there is no
// memory for a fiber's stack. Other exceptions are not rescued, because they may be the program's own.
static VALUE put_off(RB_UNUSED_VAR(VALUE unused), RB_UNUSED_VAR(VALUE error)) { return Qnil; }

// `part` returns true or false, or nil if the next session should try again.
static void survey(VALUE (*part)(VALUE), bool *is_over, _Atomic bool *has_passed) {
  if (*is_over) return;
  VALUE outcome =
      rb_rescue2(part, Qnil, put_off, Qnil, rb_eNameError, rb_eFrozenError, rb_path2class("FiberError"), (VALUE)0);
  *is_over |= !NIL_P(outcome);
  if (RTEST(outcome)) *has_passed = true;
}

void vm_survey(void) {
  static bool stacks_are_over, fibers_are_over, ractors_are_over, locks_are_over;
  if (!vm_is_known()) return;
  if (vm_uses_zjit()) vm_stack_assume_jit();               // ZJIT leaves no mark on its frames
  vm_layout.main_ractor = current_thread()[THREAD_RACTOR]; // after a fork, it is the one that forked

  survey(survey_stacks, &stacks_are_over, &vm_layout.has_stacks);
  if (!vm_layout.has_stacks) return;
  survey(survey_fibers, &fibers_are_over, &vm_layout.has_fibers);
  survey(survey_ractors, &ractors_are_over, &vm_layout.has_ractors);
  if (INTERRUPT_LOCKS_OUTLIVE_FORK) survey(survey_interrupt_locks, &locks_are_over, &vm_layout.has_interrupt_locks);
}
