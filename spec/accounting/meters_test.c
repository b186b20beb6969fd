#include "support.h"

CASE(counts_cpu_from_the_start_only) {
  START();
  check_meters_at(10, 10);
  check_meters_at(14, 14);
  EXPECT_TEXT(meters(), "running 14");
}

CASE(takes_time_off_the_cpu_for_a_stall_if_hooks_reported_no_wait) {
  START();
  check_meters_at(10, 6);
  EXPECT_TEXT(meters(), VM_HAS_GVL_HOOKS ? "running 6, stalled 4" : "running 6, blocked 4");
}

CASE(counts_the_cpu_that_a_failed_reading_missed_at_the_next) {
  START();
  check_meters_at(4, UNKNOWN);
  EXPECT(meter(TIME_RUNNING), 0);
  check_meters_at(9, 9);
  EXPECT_TEXT(meters(), "running 9");
}

CASE(counts_nothing_twice_after_stale_readings) {
  START();
  check_meters_at(8, 8);
  check_meters_at(5, 3);
  EXPECT_TEXT(meters(), "running 8");
  check_meters_at(10, 10);
  EXPECT_TEXT(meters(), "running 10");
}

CASE(counts_cpu_from_the_first_reading_that_works) {
  START();
  restart_meters(UNKNOWN);
  check_meters_at(2, 500);
  check_meters_at(5, 503);
  EXPECT(meter(TIME_RUNNING), 3);
}

#if VM_HAS_GVL_HOOKS
CASE(takes_waits_beyond_the_time_off_the_cpu_for_work_without_the_gvl) {
  START();
  note_wait(4, 3);
  check_meters_at(11, 6);
  EXPECT_TEXT(meters(), "running 4, released 2, blocked 2, gvl_wait 3");
}

CASE(takes_time_off_the_cpu_beyond_the_waits_for_a_stall) {
  START();
  note_wait(3, 1);
  check_meters_at(10, 2);
  EXPECT_TEXT(meters(), "running 2, blocked 3, gvl_wait 1, stalled 4");
}

CASE(counts_each_wait_at_one_check) {
  START();
  note_wait(3, 1);
  note_wait(2, 1);
  check_meters_at(8, 1);
  check_meters_at(20, 13);
  EXPECT_TEXT(meters(), "running 13, blocked 5, gvl_wait 2");
}
#endif
