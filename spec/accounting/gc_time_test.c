#include "support.h"

// Leaves thread 1 acting, with a reading of its own made.
static void start_two_threads(void) {
  START();
  release_gvl();
  begin_thread(1, 11);
  claim_gc(0);
}

CASE(moves_rubys_figure_out_of_cpu_time_whatever_the_ticks_say) {
  START();
  burn(6);
  collect_garbage(4);
  claim_gc(10);
  EXPECT_TEXT(meters(), "running 6, gc 4");
  burn(5);
  claim_gc(10);
  EXPECT_TEXT(meters(), "running 11, gc 4");
}

CASE(goes_by_ticks_if_ruby_does_not_measure) {
  START(.gc_unmeasured = true);
  burn(30);
  claim_gc(10);
  EXPECT_TEXT(meters(), "running 20, gc 10");
}

CASE(goes_by_ticks_until_another_ractor_has_stopped_collecting) {
  START();
  collect_in_other_ractor(30);
  burn(15);
  collect_garbage(5);
  claim_gc(3);
  EXPECT_TEXT(meters(), "running 17, gc 3");
  collect_garbage(6);
  claim_gc(0);
  EXPECT_TEXT(meters(), "running 17, gc 9");
}

// Ruby's figure can run ahead by two kernel ticks, of 4 ms here. Any more was not this thread's.
CASE(takes_only_new_cpu_and_carries_two_kernel_ticks_over) {
  START();
  burn(100);
  claim_gc(0);
  collect_on_helper(50);
  burn(2);
  claim_gc(0);
  EXPECT_TEXT(meters(), "running 100, gc 2");
  burn(20);
  claim_gc(0);
  EXPECT_TEXT(meters(), "running 112, gc 10");
}

CASE(needs_no_tick_from_a_thread_that_kept_the_gvl) {
  start_two_threads();
  burn(6);
  collect_garbage(4);
  claim_gc(0);
  EXPECT_TEXT(meters(), "running 6, gc 4");
}

CASE(needs_a_tick_from_a_thread_that_waited) {
  start_two_threads();
  burn(6);
  idle(4);
  if (VM_HAS_GVL_HOOKS) note_wait(4, 0);
  collect_on_helper(4);
  claim_gc(0);
  EXPECT_TEXT(meters(), "running 6, blocked 4");
}

CASE(keeps_the_time_for_the_thread_that_a_tick_found_collecting) {
  start_two_threads();
  collect_garbage(4);
  act_as(MAIN);
  burn(10);
  claim_gc(0);
  EXPECT(meter(TIME_GC), 0);
  act_as(1);
  claim_gc(10);
  EXPECT(meter(TIME_GC), 4);
}

CASE(lets_one_tick_vouch_for_64_samples) {
  start_two_threads();
  for (int sample = 0; sample < 70; sample++) {
    act_as(MAIN);
    claim_gc(0);
    act_as(1);
    collect_garbage(1);
    claim_gc(sample == 0 ? 10 : 0);
  }
  EXPECT(meter(TIME_GC), 64);
}

CASE(shares_the_time_among_the_ticks_in_the_collector) {
  START();
  run_at('a', 10);
  move_to('b');
  burn(4);
  collect_garbage(6);
  tick_in_gc(GC_MARKING);
  move_to('c');
  collect_garbage(10);
  tick_in_gc(GC_SWEEPING);
  cut();
  EXPECT_TEXT(profile(), "a running 14, b/gc/mark gc 8, c/gc/sweep gc 8");
}
