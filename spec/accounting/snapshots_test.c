#include "support.h"

CASE(keeps_the_labels_of_each_tick_without_a_drain_in_between) {
  START(.jit = true);
  run_at('a', 10);
  set_labels("acme", 7);
  run_at('a', 20);
  set_labels("initech", 8);
  run_at('a', 30);
  EXPECT(largest_drain(), 0);
  cut();
  EXPECT_TEXT(profile(), "a running 10, a running tenant=acme span=7 20, a running tenant=initech span=8 30");
}

CASE(drains_in_batches) {
  START();
  run_at('a', 1100);
  EXPECT(jobs_run(), 10);
}

// On a crowded machine, the share of the ticker's ticks that count changes from one moment to the next.
CASE(does_not_weigh_a_stretch_with_both_triggers_against_one_with_signals_alone) {
  START(.signals = true);
  move_to('a');
  while (jobs_run() == 0) {
    burn(10);
    tick();
    if (jobs_run() == 0) send_sigprof();
  }
  move_to('b');
  for (int ticks = 0; ticks < 20; ticks++) {
    burn(10);
    send_sigprof();
  }
  cut();
  EXPECT_TEXT(profile(), "a running 110, b running 200");
}

static void run_on_a_crowded_machine(char stack, bool is_found_preempted, bool gets_signals) {
  move_to(stack);
  for (int ticks = 0; ticks < 20; ticks++) {
    if (!is_found_preempted) wait_for_core(5);
    burn(10);
    if (gets_signals) send_sigprof();
    if (is_found_preempted) wait_for_core(5);
    tick();
  }
}

static double cpu_share_at(char stack) { return time_at(stack) / totals_of(MAIN).wall; }

CASE(does_not_favour_the_code_that_the_ticker_found_on_a_core_in_one_long_drain) {
  START(.signals = true, .jit = true);
  run_on_a_crowded_machine('a', true, true);
  run_on_a_crowded_machine('b', false, true);
  cut();
  EXPECT_BETWEEN(cpu_share_at('a'), 0.49, 0.51);
}

CASE(keeps_the_tickers_samples_on_a_crowded_machine_when_signals_are_missing) {
  START(.signals = true, .jit = true);
  run_on_a_crowded_machine('a', false, false);
  run_on_a_crowded_machine('b', false, true);
  cut();
  EXPECT_BETWEEN(cpu_share_at('a'), 0.3, 0.51);
}

CASE(never_interrupts_a_compiled_loop) {
  START(.jit = true);
  for (int round = 0; round < 40000; round++) {
    run_at('a', 10);
    run_at('b', 30);
  }
  EXPECT(jobs_run(), 0);
  cut();
  EXPECT_TEXT(profile(), "a running 400000, b running 1200000");
}

// At 10 µs each, the backlog would take a third of a second.
CASE(drains_a_backlog_a_little_at_a_time_and_loses_none_of_it) {
  START(.jit = true, .timeline = true, .drain_cost = 0.01);
  run_at('a', 300000);
  wait_at('w', 10);
  run_at('b', 100000);
  EXPECT_BETWEEN(largest_drain(), 1, 100);
  cut();
  EXPECT(totals_of(MAIN).cpu, 400000);
}

CASE(drains_for_a_listener_without_working_off_the_backlog_of_ticks) {
  START(.jit = true, .timeline = true, .drain_cost = 0.01);
  run_at('a', 100000);
  EXPECT(sample_for_listener(), 1);
  EXPECT_BETWEEN(largest_drain(), 1, 100);
  cut();
  EXPECT(totals_of(MAIN).cpu, 100000);
}

CASE(shares_gc_time_among_threads_whose_ticks_are_drained_together) {
  START(.jit = true);
  collect_garbage(10);
  tick_in_gc(GC_MARKING);
  release_gvl();
  begin_thread(1, 11);
  for (int ticks = 0; ticks < 3; ticks++) {
    collect_garbage(10);
    tick_in_gc(GC_MARKING);
  }
  release_gvl();
  act_as(MAIN);
  take_gvl();
  run_at('a', 30);
  cut();
  EXPECT(totals_of(MAIN).gc, 10);
  EXPECT(totals_of(1).gc, 30);
}

CASE(finds_a_sleep_in_a_call_that_holds_the_gvl) {
  START();
  run_at('a', 20);
  move_to('s');
  for (int ticks = 0; ticks < 5; ticks++) {
    idle(10);
    tick();
  }
  wait_at('s', 0);
  cut();
  EXPECT_TEXT(profile(), "a running 20, s blocked 50");
}
