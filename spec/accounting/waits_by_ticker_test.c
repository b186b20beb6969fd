#include "support.h"

#if !VM_HAS_GVL_HOOKS
static void wait_between_ticks(double ms) {
  release_gvl();
  idle(ms);
  take_gvl();
}

CASE(gives_a_wait_the_stack_that_it_saw_and_reads_that_once) {
  START();
  run_at('a', 20);
  wait_at('b', 500);
  run_at('c', 10);
  cut();
  EXPECT_TEXT(profile(), "a running 20, b blocked 500, c running 10");
  EXPECT(stack_reads(), 4); // one for each tick that found it running, and one for the wait
}

CASE(slows_the_ticker_of_an_idle_worker_until_a_thread_moves) {
  START();
  set_overhead_target(0.02);
  wait_at('a', 100);
  EXPECT(intervals_per_tick(), 1);
  run_at('c', 10);
  wait_at('b', 500);
  EXPECT(intervals_per_tick(), 10);
  run_at('c', 20);
  EXPECT(intervals_per_tick(), 1);
  cut();
  EXPECT_TEXT(profile(), "a blocked 100, b blocked 500, c running 30");
}

CASE(keeps_the_rate_of_an_idle_session_without_an_overhead_target) {
  START();
  wait_at('a', 500);
  EXPECT(intervals_per_tick(), 1);
}

// The 20 ms for which it stayed at a are measured. The other 28 go to the two ticks that found a new wait.
CASE(shares_unseen_waits_among_the_ticks_that_found_a_new_one) {
  START();
  wait_at('a', 30);
  run_at('x', 10);
  wait_at('b', 10);
  run_at('x', 10);
  wait_between_ticks(8);
  cut();
  EXPECT_TEXT(profile(), "a blocked 34, b blocked 14, x running 20");
}

CASE(gives_each_stay_to_its_own_wait_when_the_thread_comes_back_to_an_earlier_one) {
  START(.jit = true);
  wait_at('a', 10);
  run_at('x', 10);
  wait_at('b', 10);
  run_at('x', 10);
  wait_at('a', 300);
  run_at('x', 10);
  cut();
  EXPECT_TEXT(profile(), "a blocked 310, b blocked 10, x running 30");
}

CASE(keeps_back_a_wait_that_is_going_on_while_another_thread_drains) {
  START();
  for (int round = 0; round < 7; round++) {
    wait_at('a', 10);
    run_at('x', 10);
  }
  move_to('w');
  release_gvl();
  begin_thread(1, 11);
  run_at('y', 500);
  cut();
  EXPECT_TEXT(profile(), "a blocked 70, w blocked 500, x running 70");
}

// The ticker is late, so one tick stands for the whole call.
CASE(keeps_a_long_wait_whole_when_a_long_call_follows) {
  START();
  wait_at('a', 100);
  move_to('x');
  burn(500);
  tick();
  wait_at('b', 10);
  cut();
  EXPECT_TEXT(profile(), "a blocked 100, b blocked 10, x running 500");
}

CASE(splits_a_wait_between_windows_and_keeps_its_labels) {
  START();
  move_to('w');
  set_labels("acme", 7);
  release_gvl();
  begin_thread(1, 11);
  wait_at('b', 50);
  cut();
  EXPECT_TEXT(profile(), "w blocked tenant=acme span=7 50");
  EXPECT_TEXT(profile_of(1), "b blocked 50");
  run_at('c', 30);
  cut();
  EXPECT_TEXT(profile(), "w blocked tenant=acme span=7 30");
  EXPECT_TEXT(profile_of(1), "c running 30");
}

CASE(takes_time_off_the_cpu_without_a_sleep_for_preemption) {
  START();
  burn(6);
  wait_for_core(4);
  tick();
  cut();
  EXPECT_TEXT(profile(), "a running 6, a waiting_for_cpu 4");
}

CASE(finds_preemption_between_sleeps_in_the_kernels_count) {
  START();
  run_at('a', 200);
  wait_at('b', 10);
  run_at('a', 10);
  wait_for_core(4);
  burn(6);
  tick();
  cut();
  EXPECT(time_at('b'), 10);
  EXPECT(meter(TIME_PREEMPTED), 4);
}

CASE(samples_cpu_without_the_gvl_where_it_is_burnt) {
  START();
  move_to('z');
  release_gvl();
  run_at('z', 30);
  take_gvl();
  run_at('a', 10);
  cut();
  EXPECT_TEXT(profile(), "a running 10, z running 30");
}

CASE(does_not_take_work_between_short_waits_for_such_cpu) {
  START();
  for (int round = 0; round < 20; round++) {
    run_at('a', 10);
    wait_at('z', 10);
  }
  cut();
  EXPECT_TEXT(profile(), "a running 200, z blocked 200");
}

CASE(looks_at_a_crowd_of_quiet_threads_in_turn_and_copies_each_once) {
  START();
  release_gvl();
  for (int thread = 1; thread <= 100; thread++) {
    begin_thread(thread, 11);
    move_to('q');
    release_gvl();
  }
  for (int ticks = 0; ticks < 100; ticks++) {
    idle(10);
    tick();
  }
  EXPECT(stack_reads(), 101);
  act_as(MAIN);
  take_gvl();
  cut();
  EXPECT_TEXT(profile_of(100), "q blocked 1000");
}

CASE(places_the_waits_of_a_lone_thread_without_snapshots) {
  START(.inexact = true);
  wait_at('b', 100);
  cut();
  EXPECT_TEXT(profile(), "b blocked 100");
}

CASE(gives_no_stack_to_the_waits_of_several_threads_without_snapshots) {
  START(.inexact = true);
  move_to('w');
  release_gvl();
  begin_thread(1, 11);
  wait_at('b', 100);
  cut();
  EXPECT_TEXT(profile(), "? blocked 100");
  EXPECT_TEXT(profile_of(1), "? blocked 100");
}
#endif
