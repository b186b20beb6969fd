#include "support.h"

CASE(shares_what_the_meter_gained_by_weight) {
  START();
  spend(TIME_RUNNING, 12);
  add_estimates(1, TIME_RUNNING, 'a', 10);
  add_estimates(1, TIME_RUNNING, 'b', 30);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 3, b running 9");
}

CASE(leaves_out_time_from_before_it_opened) {
  START();
  spend(TIME_RUNNING, 100);
  reopen_ledger();
  spend(TIME_RUNNING, 7);
  add_estimates(1, TIME_RUNNING, 'a', 10);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 7");
}

CASE(settles_after_eight_samples) {
  START();
  add_estimates(7, TIME_RUNNING, 'a', 10);
  spend(TIME_RUNNING, 16);
  add_estimates(1, TIME_RUNNING, 'b', 10);
  spend(TIME_RUNNING, 40);
  add_estimates(1, TIME_RUNNING, 'c', 10);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 14, b running 2, c running 40");
}

CASE(does_not_compare_weights_across_the_end_of_a_batch) {
  START();
  spend(TIME_RUNNING, 20);
  add_estimates(2, TIME_RUNNING, 'a', 5);
  end_batch();
  spend(TIME_RUNNING, 20);
  add_estimates(2, TIME_RUNNING, 'b', 15);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 20, b running 20");
}

CASE(keeps_a_share_for_samples_that_follow_at_once) {
  START();
  spend(TIME_RUNNING, 32);
  announce_samples(TIME_RUNNING, 240);
  add_estimates(8, TIME_RUNNING, 'a', 10);
  announce_samples(TIME_RUNNING, 0);
  add_estimates(1, TIME_RUNNING, 'b', 240);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 8, b running 24");
}

CASE(charges_a_measured_sample_no_more_than_the_meter_shows) {
  START();
  spend(TIME_BLOCKED, 5);
  add_exact(TIME_BLOCKED, 'a', 8);
  close_ledger();
  EXPECT_TEXT(profile(), "a blocked 5");
}

CASE(gives_unsampled_waits_to_the_last_estimate_and_not_to_a_measured_wait) {
  START();
  spend(TIME_BLOCKED, 8);
  add_estimates(8, TIME_BLOCKED, 'a', 10);
  spend(TIME_BLOCKED, 20);
  add_exact(TIME_BLOCKED, 'b', 15);
  close_ledger();
  EXPECT_TEXT(profile(), "a blocked 13, b blocked 15");
}

CASE(keeps_time_that_no_sample_saw) {
  START();
  spend(TIME_RUNNING, 1);
  spend(TIME_GC, 2);
  spend(TIME_BLOCKED, 3);
  spend(TIME_GVL_WAIT, 4);
  spend(TIME_QUEUED, 5);
  close_ledger();
  EXPECT_TEXT(profile(), "? blocked 3, ? running 1, ? waiting_for_cpu 5, ? waiting_for_gvl 4, gc gc 2");
}

CASE(gives_unsampled_kinds_the_stack_of_a_related_kind) {
  START();
  add_estimates(1, TIME_RUNNING, 'a', 10);
  add_estimates(1, TIME_BLOCKED, 'b', 10);
  spend(TIME_RELEASED, 2);
  spend(TIME_QUEUED, 3);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 2, b waiting_for_cpu 3");
}

CASE(spreads_preemption_like_cpu_and_puts_it_before_each_sample) {
  START(.timeline = true);
  spend(TIME_RUNNING, 8);
  spend(TIME_PREEMPTED, 4);
  idle(20);
  add_estimates(1, TIME_RUNNING, 'a', 10);
  idle(50);
  add_estimates(1, TIME_RUNNING, 'b', 30);
  close_ledger();
  EXPECT_TEXT(profile(), "a running @20 2, a waiting_for_cpu @10 1, b running @70 6, b waiting_for_cpu @40 3");
}

static void stall_before_its_sample(double ms) {
  START();
  spend(TIME_RUNNING, 8);
  spend(TIME_STALLED, ms);
  add_estimates(8, TIME_RUNNING, 'a', 10);
  add_estimates(1, TIME_STALLED, 'b', 10);
  close_ledger();
}

CASE(keeps_a_stall_of_four_intervals_for_its_sample) {
  stall_before_its_sample(40);
  EXPECT_TEXT(profile(), "a running 8, b blocked 40");
}

CASE(spreads_a_longer_stall_over_the_code_that_ran) {
  stall_before_its_sample(41);
  EXPECT_TEXT(profile(), "a running 49 (cpu 8)");
}

CASE(gives_a_stall_sample_no_more_than_its_ticks_can_explain) {
  START();
  spend(TIME_RUNNING, 80);
  spend(TIME_STALLED, 300);
  add_estimates(1, TIME_STALLED, 'b', 10);
  add_estimates(8, TIME_RUNNING, 'a', 10);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 340 (cpu 80), b blocked 40");
}

CASE(spreads_an_unseen_stall_although_a_stall_sample_is_still_queued) {
  START();
  spend(TIME_RUNNING, 80);
  spend(TIME_STALLED, 300);
  announce_samples(TIME_STALLED, 10);
  add_estimates(8, TIME_RUNNING, 'a', 10);
  announce_samples(TIME_STALLED, 0);
  add_estimates(1, TIME_STALLED, 'b', 10);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 340 (cpu 80), b blocked 40");
}

CASE(lets_stall_samples_stand_for_skipped_ticks_as_running_samples_do) {
  START();
  spend(TIME_RUNNING, 800);
  spend(TIME_STALLED, 300);
  add_estimates(3, TIME_STALLED, 'b', 10);
  add_estimates(8, TIME_RUNNING, 'a', 10);
  close_ledger();
  EXPECT_TEXT(profile(), "a running 800, b blocked 300");
}

CASE(does_not_charge_time_again_that_moves_to_another_kind) {
  START();
  spend(TIME_BLOCKED, 10);
  add_exact(TIME_BLOCKED, 'a', 10);
  spend(TIME_BLOCKED, -4);
  spend(TIME_QUEUED, 4);
  spend(TIME_RUNNING, 5);
  close_ledger();
  EXPECT_TEXT(profile(), "? running 5, a blocked 10");
}

CASE(carries_neither_time_nor_rows_into_the_next_window) {
  START();
  spend(TIME_BLOCKED, 6);
  add_estimates(1, TIME_BLOCKED, 'a', 10);
  close_ledger();
  spend(TIME_BLOCKED, 2);
  add_estimates(1, TIME_RUNNING, 'b', 10);
  close_ledger();
  EXPECT_TEXT(profile(), "? blocked 2");
}
