// A program of stretches that each allocate 10,000 objects, in a window of a minute, with 1% for the hook.
#include "platform/clock.h"
#include "support.h"
#include "trigger/allocation_duty.h"

enum { OBJECTS = 10000 };

static allocation_duty duty;
static duty_limits limits = {.share = 0.01, .window_ns = 60 * SECOND_NS};
static int64_t now_ns;
static object_counts objects;

// Gives the weight that the stretch's objects got.
static double pass_stretch(int64_t length_ms) {
  double weight = allocation_duty_is_on(&duty) ? (double)duty.size : 0;
  objects.allocated += OBJECTS;
  allocation_duty_advance(&duty, limits, now_ns += length_ms * MILLISECOND_NS, objects);
  return weight;
}

static double size_after(int64_t length_ms) {
  allocation_duty_restart(&duty, now_ns, objects);
  for (int stretch = 0; stretch < 1000; stretch++) pass_stretch(length_ms);
  return (double)duty.size;
}

CASE(keeps_the_hook_on_as_much_as_its_share_allows) {
  EXPECT(size_after(100), 1);
  EXPECT(size_after(11), 6);
}

CASE(keeps_the_hook_on_for_half_a_second_of_a_window) {
  limits.window_ns = 10 * SECOND_NS;
  EXPECT(size_after(1), 20);
  limits.window_ns = 900 * MILLISECOND_NS;
  EXPECT(size_after(1), 1);
}

CASE(keeps_the_hook_on_without_a_target) {
  limits.share = 0;
  EXPECT(size_after(1), 1);
}

CASE(gives_a_group_up_when_collections_become_rare) {
  EXPECT(size_after(1), 61);
  pass_stretch(8000);
  EXPECT(duty.size, 1);
  EXPECT(allocation_duty_is_on(&duty), 1);
}

CASE(keeps_the_hook_on_while_the_heap_grows) {
  EXPECT(size_after(1), 61);
  objects.survivors += OBJECTS / 10;
  pass_stretch(1);
  EXPECT(duty.size, 1);
  objects.survivors += OBJECTS / 100;
  pass_stretch(1);
  EXPECT(duty.size, 61);
}

CASE(counts_a_short_session_closely) {
  double counted = 0;
  allocation_duty_restart(&duty, now_ns, objects);
  for (int stretch = 0; stretch < 100; stretch++) counted += pass_stretch(1);
  EXPECT_BETWEEN(counted, 80, 125);
}

// The program's cycle is as long as a group, and the hook doubles the time of one of its two kinds of work.
CASE(counts_each_kind_of_work_in_full) {
  enum { STRETCHES = 600000, CYCLE = 30 };
  limits.window_ns = 15 * SECOND_NS;
  double counted[2] = {0};
  allocation_duty_restart(&duty, now_ns, objects);
  for (int stretch = 0; stretch < STRETCHES; stretch++) {
    int kind = stretch % CYCLE < CYCLE / 3;
    counted[kind] += pass_stretch(kind && allocation_duty_is_on(&duty) ? 2 : 1);
  }
  EXPECT_BETWEEN(counted[0] + counted[1], STRETCHES - CYCLE, STRETCHES + CYCLE);
  EXPECT_BETWEEN(counted[1] / STRETCHES, 0.32, 0.345);
}
