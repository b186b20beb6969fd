// The least that a sample can cost: rb_profile_frames with lines, and nothing else. Needs the GVL.
#include <ruby.h>
#include <ruby/debug.h>
#include <time.h>

#define MOST_FRAMES 1024

static VALUE frames[MOST_FRAMES];
static int lines[MOST_FRAMES];

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

// The mean of `times` walks in a row.
static VALUE nanoseconds(VALUE self, VALUE times) {
  int count = NUM2INT(times);
  double started_ns = now_ns();
  for (int walk = 0; walk < count; walk++) rb_profile_frames(0, MOST_FRAMES, frames, lines);
  return DBL2NUM((now_ns() - started_ns) / count);
}

void Init_bare_walk(void) { rb_define_module_function(rb_define_module("BareWalk"), "nanoseconds", nanoseconds, 1); }
