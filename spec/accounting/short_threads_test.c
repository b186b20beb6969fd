#include "support.h"

enum { LINE = 11, OTHER_LINE = 13 };

static void start_and_wait(void) {
  START();
  release_gvl();
}

static void sampled_thread(int thread, int origin, char stack, double ms) {
  begin_thread(thread, origin);
  move_to(stack);
  burn(ms);
  take_sample(TIME_RUNNING, 10);
  end_thread();
}

static void unsampled_thread(int thread, int origin, double ms) {
  begin_thread(thread, origin);
  burn(ms);
  end_thread();
}

static void flush(void) {
  act_as(MAIN);
  move_to('m');
  take_gvl();
  cut();
}

CASE(lends_a_stack_to_earlier_and_later_threads_from_the_same_line) {
  start_and_wait();
  unsampled_thread(1, LINE, 1);
  sampled_thread(2, LINE, 'x', 2);
  sampled_thread(3, OTHER_LINE, 'y', 3);
  unsampled_thread(4, LINE, 4);
  unsampled_thread(5, OTHER_LINE, 5);
  flush();
  EXPECT_TEXT(profile_of(1), "x running 1");
  EXPECT_TEXT(profile_of(2), "x running 2");
  EXPECT_TEXT(profile_of(4), "x running 4");
  EXPECT_TEXT(profile_of(5), "y running 5");
}

CASE(lends_none_to_another_line_or_between_unknown_ones) {
  start_and_wait();
  sampled_thread(1, LINE, 'x', 1);
  sampled_thread(2, 0, 'y', 1);
  unsampled_thread(3, OTHER_LINE, 3);
  unsampled_thread(4, 0, 4);
  flush();
  EXPECT_TEXT(profile_of(3), "? running 3");
  EXPECT_TEXT(profile_of(4), "? running 4");
}

CASE(lends_no_waiting_stack_to_cpu_time) {
  start_and_wait();
  begin_thread(1, LINE);
  idle(1);
  take_sample(TIME_BLOCKED, 10);
  end_thread();
  unsampled_thread(2, LINE, 3);
  flush();
  EXPECT_TEXT(profile_of(2), "? running 3");
}

CASE(lends_none_from_a_thread_that_ran_for_two_intervals) {
  start_and_wait();
  sampled_thread(1, LINE, 'x', 20);
  unsampled_thread(2, LINE, 3);
  flush();
  EXPECT_TEXT(profile_of(2), "? running 3");
}

#if VM_HAS_GVL_HOOKS
CASE(lends_no_short_wait_of_such_a_thread) {
  start_and_wait();
  begin_thread(1, LINE);
  burn(20);
  idle(1);
  take_sample(TIME_BLOCKED, 10);
  end_thread();
  begin_thread(2, LINE);
  idle(3);
  note_wait(3, 0);
  end_thread();
  flush();
  EXPECT_TEXT(profile_of(2), "? blocked 3");
}
#endif

CASE(lends_none_to_the_next_window) {
  start_and_wait();
  sampled_thread(1, LINE, 'x', 1);
  flush();
  release_gvl();
  unsampled_thread(2, LINE, 3);
  flush();
  EXPECT_TEXT(profile_of(2), "? running 3");
}

CASE(never_lends_labels_or_span_ids) {
  start_and_wait();
  begin_thread(1, LINE);
  set_labels("acme", 7);
  move_to('x');
  burn(2);
  take_sample(TIME_RUNNING, 10);
  end_thread();
  unsampled_thread(2, LINE, 3);
  flush();
  EXPECT_TEXT(profile_of(1), "x running tenant=acme span=7 2");
  EXPECT_TEXT(profile_of(2), "x running 3");
}

// The two ticks vouch for 9 and 3 ms more than their threads spent, so the other 100 ms go three to one.
CASE(shares_out_stacks_by_the_surplus_of_each_tick) {
  start_and_wait();
  sampled_thread(1, LINE, 'x', 1);
  sampled_thread(2, LINE, 'y', 7);
  for (int thread = 3; thread < 103; thread++) unsampled_thread(thread, LINE, 1);
  flush();
  EXPECT_BETWEEN(time_at('x'), 1 + 74, 1 + 76);
  EXPECT(time_at('x') + time_at('y'), 108);
}
