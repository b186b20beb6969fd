#include "unwind/landmarks.h"

#ifdef HAVE_NATIVE_FRAMES

#include <dlfcn.h>
#include <ruby/debug.h>
#include <ucontext.h>

#include "platform/vm.h"

enum {
  TRAIL_LIMIT = 32,
  // Calling Ruby code that calls C takes at least this many interpreter frames. rb_ensure and the like take fewer.
  LEAST_RUBY_RUN = 4,
  // Ruby has no API that returns a method's C function. These offsets lead to it, which `probe` confirms.
  DEFINITION_WORD = 2,
  FUNCTION_WORD = 1,
};

static const char *const REGEXP_NAMES[] = {"onig_search", "onig_search_gpos", "onig_match",
                                           "onig_new",    "onig_compile",     "onig_compile_ruby"};
enum { REGEXP_COUNT = sizeof REGEXP_NAMES / sizeof *REGEXP_NAMES };

static bool surveyed;
static library_id ruby_library;
static library_id own_library;
static uintptr_t regexp_functions[REGEXP_COUNT];
static uintptr_t vm_loop; // vm_exec, or 0 if a JIT hid it from the survey
static bool can_read_methods;

// The interpreter's functions between a call into Ruby and the C method that the Ruby code calls, innermost first.
typedef struct {
  uintptr_t functions[TRAIL_LIMIT];
  int length;
} trail;

static trail latest;

static trail follow(const ucontext_t *context) {
  trail found = {0};
  unwinder walk;
  unwinder_start(&walk, context);
  while (found.length < TRAIL_LIMIT && unwinder_step(&walk) == UNWIND_MOVED) {
    if (walk.library == own_library && found.length > 0) return found;
    if (walk.library == ruby_library) found.functions[found.length++] = walk.function;
  }
  return (trail){0};
}

static bool method_leads_to(VALUE frame, uintptr_t function) {
  return vm_is_known() && peek_word(peek_word(frame, DEFINITION_WORD), FUNCTION_WORD) == function;
}

// This is the C method that the survey's Ruby code calls.
static VALUE probe(VALUE self) {
  VALUE frame = Qnil;
  int line = 0;
  can_read_methods = rb_profile_frames(0, 1, &frame, &line) == 1 && method_leads_to(frame, (uintptr_t)probe);
  ucontext_t context = {0};
  getcontext(&context);
  latest = follow(&context);
  return self;
}

static VALUE evaluate(VALUE subject, const char *code) {
  VALUE source = rb_str_new_cstr(code);
  return rb_funcallv(subject, rb_intern("instance_eval"), 1, &source);
}

// Enters Ruby code in two ways, by eval and through a Proc. The outermost function that they share is the VM's loop.
static uintptr_t find_vm_loop(void) {
  VALUE subject = rb_obj_alloc(rb_cBasicObject);
  rb_define_singleton_method(subject, "probe", probe, 0);
  evaluate(subject, "probe");
  trail by_eval = latest;
  rb_proc_call_with_block(evaluate(subject, "-> { probe }"), 0, NULL, Qnil);
  trail by_proc = latest;
  for (int outer = by_proc.length - 1; outer >= 0; outer--) {
    for (int at = 0; at < by_eval.length; at++) {
      if (by_eval.functions[at] == by_proc.functions[outer]) return by_eval.functions[at];
    }
  }
  return 0;
}

void landmarks_survey(void) {
  if (surveyed) return;
  ruby_library = eh_frame_library_at((uintptr_t)rb_profile_frames);
  own_library = eh_frame_library_at((uintptr_t)probe);
  for (int at = 0; at < REGEXP_COUNT; at++) regexp_functions[at] = (uintptr_t)dlsym(RTLD_DEFAULT, REGEXP_NAMES[at]);
  vm_loop = find_vm_loop();
  surveyed = true;
}

bool landmarks_is_interpreter(library_id library) { return library == ruby_library || library == own_library; }

bool landmarks_is_regexp_engine(uintptr_t function) {
  for (int at = 0; at < REGEXP_COUNT; at++) {
    if (regexp_functions[at] == function) return true;
  }
  return false;
}

bool landmarks_is_vm_loop(uintptr_t function) { return function == vm_loop; }

bool landmarks_runs_ruby(uintptr_t function, int run_length) {
  return vm_loop ? function == vm_loop : run_length >= LEAST_RUBY_RUN;
}

uintptr_t landmarks_function_of(VALUE frame, int line) {
  if (!can_read_methods || line != 0 || !RB_TYPE_P(frame, RUBY_T_IMEMO)) return 0;
  if (!NIL_P(rb_profile_frame_path(frame))) return 0;
  return ((const uintptr_t *const *)frame)[DEFINITION_WORD][FUNCTION_WORD];
}

#endif
