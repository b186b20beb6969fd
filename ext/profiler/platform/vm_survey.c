#include "platform/vm_survey.h"

#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>

#include "platform/peek.h"
#include "platform/vm.h"
#include "platform/vm_frames.h"

enum { THREAD_WORDS = 16, LEAST_FRAME_WORDS = 6, MOST_FRAME_WORDS = 12, RACTOR_WORD = 3, RACTOR_WORDS = 64 };

// A frame of each sort that takes its own rule to read. `binding` moves the environments off the stack.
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

static uintptr_t peek_at(uintptr_t base, int index) {
  uintptr_t word = 0;
  return peek(&(peeker){0}, base + (index * sizeof word), &word) ? word : 0;
}

// The fiber is the word that leads to a stack whose top two frames both have `receiver` as their self.
static bool find_layout(vm_thread thread, VALUE receiver) {
  if (vm_stack_layout.frame_words) return true;
  for (int word = 0; word < THREAD_WORDS; word++) {
    uintptr_t start = peek_at(thread[word], FIBER_STACK);
    uintptr_t end = start + (peek_at(thread[word], FIBER_STACK_WORDS) * sizeof end);
    uintptr_t top = peek_at(thread[word], FIBER_TOP_FRAME);
    if (top <= start || top >= end || peek_at(top, CONTROL_SELF) != receiver) continue;
    for (int size = LEAST_FRAME_WORDS; size <= MOST_FRAME_WORDS; size++) {
      if (peek_at(top, size + CONTROL_SELF) != receiver || (end - top) % (size * sizeof end) != 0) continue;
      vm_stack_layout.fiber_word = word;
      vm_stack_layout.frame_words = size;
      return true;
    }
  }
  return false;
}

static bool is_method_named(VALUE method, const char *name) {
  return vm_frames_called_id(method) == rb_intern(name) && RB_TYPE_P(vm_frames_owner(method), T_CLASS);
}

// The public walk gives the code, and not the method entry, for a method made by define_method.
static bool agrees_with_ruby(const raw_frame *raw) {
  VALUE handles[EXPECTED_DEPTH];
  int lines[EXPECTED_DEPTH];
  frame frames[EXPECTED_DEPTH];
  if (rb_profile_frames(0, EXPECTED_DEPTH, handles, lines) != EXPECTED_DEPTH) return false;
  if (raw[EXPECTED_DEPTH - 1].method != handles[0]) return false;
  if (vm_frames_resolve(raw, EXPECTED_DEPTH, false, frames) != EXPECTED_DEPTH) return false;
  for (int at = 0; at < EXPECTED_DEPTH; at++) {
    const frame *ours = &frames[at];
    if (ours->kind != EXPECTED[at].kind || (ours->handle != handles[at] && ours->code != handles[at])) return false;
    if (lines[at] != 0 && ours->line != lines[at]) return false;
    if (vm_frames_called_id(ours->handle) != rb_intern(EXPECTED[at].method)) return false;
  }
  return is_method_named(frames[0].handle, "probe");
}

// The C method that the program calls.
static VALUE probe(VALUE receiver) {
  vm_thread thread = vm_thread_of(rb_thread_current());
  if (!find_layout(thread, receiver)) return Qfalse;
  vm_fiber fiber = vm_fiber_of(thread);
  uintptr_t used_bytes = fiber[FIBER_STACK] + (fiber[FIBER_STACK_WORDS] * sizeof *fiber) - fiber[FIBER_TOP_FRAME];
  int limit = (int)(used_bytes / sizeof *fiber) / vm_stack_layout.frame_words;
  raw_frame *raw = malloc(limit * sizeof *raw);
  int count = raw ? vm_stack_copy(fiber, STACK_INTERRUPTED, raw, limit) : 0;
  bool agrees = count >= EXPECTED_DEPTH && agrees_with_ruby(raw + count - EXPECTED_DEPTH);
  free(raw);
  return agrees ? Qtrue : Qfalse;
}

typedef struct {
  uintptr_t ractor;
  uintptr_t words[RACTOR_WORDS];
} ractor_copy;

static void *copy_ractor(void *data) {
  ractor_copy *copy = data;
  for (int word = 0; word < RACTOR_WORDS; word++) copy->words[word] = peek_at(copy->ractor, word);
  return NULL;
}

// The word of the Ractor that points to this thread only while it holds the GVL.
static bool find_gvl_holder(void) {
  vm_thread thread = vm_thread_of(rb_thread_current());
  ractor_copy released = {.ractor = thread[RACTOR_WORD]};
  ractor_copy before = released;
  copy_ractor(&before);
  rb_thread_call_without_gvl(copy_ractor, &released, NULL, NULL);
  if (vm_stack_layout.gvl_holder) return true;
  for (int word = 0; word < RACTOR_WORDS; word++) {
    if (before.words[word] != (uintptr_t)thread || released.words[word] == (uintptr_t)thread) continue;
    if (peek_at(released.ractor, word) != (uintptr_t)thread) continue;
    vm_stack_layout.gvl_holder = (const uintptr_t *)released.ractor + word;
    return true;
  }
  return false;
}

static VALUE run_program(RB_UNUSED_VAR(VALUE unused)) {
  VALUE subject = rb_obj_alloc(rb_cBasicObject);
  rb_define_singleton_method(subject, "probe", probe, 0);
  // The program may have patched these two.
  rb_define_singleton_method(subject, "instance_eval", rb_obj_instance_eval, -1);
  rb_define_singleton_method(subject, "instance_exec", rb_obj_instance_exec, -1);
  VALUE source = rb_str_new_cstr(PROGRAM);
  return rb_funcallv(subject, rb_intern("instance_eval"), 1, &source);
}

// As when the program has removed one of the core methods above. Other exceptions may be the program's own.
static VALUE fail(RB_UNUSED_VAR(VALUE unused), RB_UNUSED_VAR(VALUE error)) { return Qfalse; }

// Threads can switch during the survey, so several may make it at once. Each finding is written only once, since the
// ticker reads them as soon as one survey has passed.
bool vm_survey_passes(void) {
  static bool surveyed;
  static bool passed;
  // ZJIT leaves no mark on its frames.
  if (vm_uses_zjit()) vm_stack_assume_jit();
  if (surveyed) return passed;
  bool found = sizeof(void *) == sizeof(uint64_t) && peek_works() && vm_frames_init() &&
               RTEST(rb_rescue2(run_program, Qnil, fail, Qnil, rb_eNameError, (VALUE)0)) &&
               (VM_HAS_GVL_HOOKS || find_gvl_holder());
  surveyed = true;
  return passed |= found;
}
