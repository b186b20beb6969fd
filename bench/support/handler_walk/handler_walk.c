// Walks one thread's stack inside a signal handler, so it sees exactly where the thread is. That can crash Ruby, which
// is why only the benchmarks use it. It has its own timer and signal, so that it can run beside the profiler.
#include <errno.h>
#include <ruby.h>
#include <ruby/debug.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MOST_WALKS 200000 // over three minutes at the fastest kernel tick
#define MOST_FRAMES 8     // enough to reach the Ruby caller of nested C methods
#define PERIOD_NS 1000000 // Linux fires CPU timers at its ticks, so this gives a walk wherever SIGPROF can land
#define WALK_SIGNAL (SIGRTMIN + 4)

typedef struct {
  int64_t began_ns, ended_ns; // since the epoch
  int depth;
  int lines[MOST_FRAMES];
  VALUE frames[MOST_FRAMES];
} walk_t;

static walk_t walks[MOST_WALKS];
static volatile sig_atomic_t walk_count;
static timer_t timer;

static int64_t epoch_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

// Signal handler, on the thread that called `start`.
static void take_walk(int signal) {
  if (walk_count == MOST_WALKS || rb_during_gc()) return;
  int saved_errno = errno;
  walk_t *walk = &walks[walk_count];
  walk->began_ns = epoch_ns();
  walk->depth = rb_profile_frames(0, MOST_FRAMES, walk->frames, walk->lines);
  walk->ended_ns = epoch_ns();
  walk_count++;
  errno = saved_errno;
}

// Runs in the GC. Keeps the frames alive and in place until they are named.
static void mark_walks(void *unused) {
  for (int index = 0; index < walk_count; index++) {
    for (int level = 0; level < walks[index].depth; level++) rb_gc_mark(walks[index].frames[level]);
  }
}

static VALUE start(VALUE self) {
  struct sigaction action = {.sa_handler = take_walk, .sa_flags = SA_RESTART};
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WALK_SIGNAL};
  struct itimerspec period = {{0, PERIOD_NS}, {0, PERIOD_NS}};
  event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
  walk_count = 0;
  if (sigaction(WALK_SIGNAL, &action, NULL) || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) ||
      timer_settime(timer, 0, &period, NULL)) {
    rb_sys_fail("starting the timer");
  }
  return Qnil;
}

// [[began_ns, ended_ns, [[name, path, line], ...]], ...], leaf first. A C method has no path.
static VALUE stop(VALUE self) {
  timer_delete(timer);
  VALUE result = rb_ary_new();
  for (int index = 0; index < walk_count; index++) {
    const walk_t *walk = &walks[index];
    VALUE frames = rb_ary_new();
    for (int level = 0; level < walk->depth; level++) {
      VALUE frame = walk->frames[level];
      rb_ary_push(frames, rb_ary_new_from_args(3, rb_profile_frame_full_label(frame), rb_profile_frame_path(frame),
                                               INT2NUM(walk->lines[level])));
    }
    rb_ary_push(result, rb_ary_new_from_args(3, LL2NUM(walk->began_ns), LL2NUM(walk->ended_ns), frames));
  }
  return result;
}

void Init_handler_walk(void) {
  // Without write barriers, so that every collection marks it again.
  static const rb_data_type_t type = {.wrap_struct_name = "HandlerWalk", .function = {.dmark = mark_walks}};
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &type, walks));
  VALUE module = rb_define_module("HandlerWalk");
  rb_define_module_function(module, "start", start, 0);
  rb_define_module_function(module, "stop", stop, 0);
}
