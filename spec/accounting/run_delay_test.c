// Without GVL hooks preemption is found in another way: see waits_by_ticker_test.c.
#include "support.h"

#if VM_HAS_GVL_HOOKS
CASE(moves_the_delay_out_of_a_stall) {
  START();
  burn(5);
  wait_for_core(3);
  idle(2);
  review_run_delay();
  EXPECT_TEXT(meters(), "running 5, stalled 2, preempted 3");
  idle(4);
  review_run_delay();
  EXPECT_TEXT(meters(), "running 5, stalled 6, preempted 3");
}

CASE(takes_a_like_part_from_each_kind_of_wait_and_only_once) {
  START();
  idle(120);
  wait_for_core(40);
  note_wait(120, 40);
  review_run_delay();
  EXPECT(place_run_delay(), 0.25);
  EXPECT_TEXT(meters(), "blocked 90, gvl_wait 30, queued 40");
  idle(10);
  wait_for_core(10);
  note_wait(20, 0);
  review_run_delay();
  EXPECT(place_run_delay(), 0.5);
  EXPECT_TEXT(meters(), "blocked 100, gvl_wait 30, queued 50");
}

CASE(explains_stalls_before_waits) {
  START();
  idle(150);
  wait_for_core(50);
  note_wait(160, 0);
  review_run_delay();
  place_run_delay();
  EXPECT_TEXT(meters(), "blocked 150, preempted 40, queued 10");
}

CASE(lets_small_stalls_add_up_before_it_reads) {
  START();
  wait_for_core(0.1);
  review_run_delay();
  EXPECT_TEXT(meters(), "stalled 0.1");
  wait_for_core(0.1);
  review_run_delay();
  EXPECT_TEXT(meters(), "preempted 0.2");
}

static int reads_in_waits_of_20_ms(int count) {
  int earlier = run_delay_reads();
  for (; count > 0; count--) {
    idle(20);
    note_wait(20, 0);
    review_run_delay();
  }
  return run_delay_reads() - earlier;
}

CASE(reads_at_every_wait_only_for_a_second_after_a_delay) {
  START();
  EXPECT(reads_in_waits_of_20_ms(10), 2);
  wait_for_core(5);
  review_run_delay();
  EXPECT(reads_in_waits_of_20_ms(49), 49);
  EXPECT(reads_in_waits_of_20_ms(10), 2);
}

CASE(never_takes_the_total_after_a_failed_reading_for_new_delay) {
  START();
  hide_run_delay(true);
  wait_for_core(3);
  review_run_delay();
  hide_run_delay(false);
  idle(4);
  review_run_delay();
  EXPECT_TEXT(meters(), "stalled 7");
  wait_for_core(2);
  review_run_delay();
  EXPECT_TEXT(meters(), "stalled 7, preempted 2");
}

CASE(reads_for_a_new_thread_only_on_a_crowded_machine) {
  START();
  release_gvl();
  begin_thread(1, 11);
  EXPECT(run_delay_reads(), 1);
  for (int round = 0; round < 2; round++) {
    wait_for_core(5);
    review_run_delay();
  }
  EXPECT_TEXT(meters(), "stalled 5, preempted 5");
  end_thread();
  begin_thread(2, 11);
  wait_for_core(5);
  review_run_delay();
  EXPECT_TEXT(meters(), "preempted 5");
}
#endif
