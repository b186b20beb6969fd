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
  EXPECT(stack_reads(), 1);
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

CASE(shares_unseen_waits_among_the_short_ones_that_it_saw) {
  START();
  wait_at('a', 30);
  run_at('x', 10);
  wait_at('b', 10);
  run_at('x', 10);
  wait_between_ticks(8);
  cut();
  EXPECT_TEXT(profile(), "a blocked 36, b blocked 12, x running 20");
}

CASE(gives_no_such_share_to_a_wait_of_eight_ticks) {
  START();
  wait_at('a', 80);
  run_at('x', 10);
  wait_at('b', 10);
  run_at('x', 10);
  wait_between_ticks(8);
  cut();
  EXPECT_TEXT(profile(), "a blocked 80, b blocked 18, x running 20");
}

// One late tick stands for the whole C call, as the job cannot run before it returns.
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

CASE(keeps_a_long_wait_whole_when_its_thread_is_preempted_as_it_wakes) {
  START();
  wait_at('a', 10);
  run_at('x', 10);
  wait_at('b', 300);
  move_to('a');
  interrupt_for_observer();
  run_at('x', 10);
  wait_at('a', 10);
  cut();
  EXPECT(time_at('b'), 300);
}

static void lose_sight_at_b(double ms) {
  START();
  wait_at('a', 10);
  run_at('x', 10);
  wait_at('b', 10);
  wait_between_ticks(ms);
  cut();
}

CASE(does_not_guess_where_two_missed_ticks_were) {
  lose_sight_at_b(20);
  EXPECT_TEXT(profile(), "a blocked 20, b blocked 20, x running 10");
}

CASE(takes_three_missed_ticks_for_more_of_the_last_wait) {
  lose_sight_at_b(30);
  EXPECT_TEXT(profile(), "a blocked 10, b blocked 40, x running 10");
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

CASE(moves_two_thirds_of_the_cost_of_each_sleep_to_the_wait) {
  START(.sleep_cost = 0.3);
  wait_at('a', 20);
  wait_between_ticks(0);
  run_at('b', 10);
  cut();
  EXPECT_TEXT(profile(), "a blocked 20, a running 0.4, b running 9.6");
}

// Sleeps in a call at z for one interval, and then burns so much of each further one there.
static void burn_without_gvl(int intervals, double ms) {
  move_to('z');
  release_gvl();
  idle(10);
  tick();
  for (; intervals > 0; intervals--) {
    burn(ms);
    idle(10 - ms);
    tick();
  }
  take_gvl();
  run_at('a', 10);
  cut();
}

CASE(infers_cpu_without_the_gvl_at_once_from_a_full_core) {
  START();
  burn_without_gvl(1, 10);
  EXPECT_TEXT(profile(), "a running 10, z blocked 10, z running 10");
}

CASE(infers_it_from_part_of_a_core_after_three_intervals_worth) {
  START();
  burn_without_gvl(6, 5);
  EXPECT_TEXT(profile(), "a running 10, z blocked 40, z running 30");
}

CASE(does_not_infer_it_sooner) {
  START();
  burn_without_gvl(5, 5);
  EXPECT_TEXT(profile(), "a running 35, z blocked 35");
}

CASE(does_not_infer_it_from_under_a_third_of_a_core) {
  START();
  burn_without_gvl(12, 3);
  EXPECT_TEXT(profile(), "a running 46, z blocked 94");
}

CASE(does_not_infer_it_from_work_between_short_waits) {
  START();
  for (int round = 0; round < 20; round++) {
    run_at('a', 10);
    wait_at('z', 10);
  }
  cut();
  EXPECT_TEXT(profile(), "a running 200, z blocked 200");
}

CASE(does_not_infer_it_while_signals_would_report_it) {
  START(.signals = true);
  burn_without_gvl(1, 10);
  EXPECT_TEXT(profile(), "a running 20, z blocked 10");
}
#endif
