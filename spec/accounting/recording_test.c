#include "support.h"

CASE(gives_an_empty_window_the_requested_period) {
  START();
  set_interval(40);
  cut();
  EXPECT(period(), 10);
}

CASE(gives_the_period_that_ran_and_not_the_requested_one) {
  START();
  set_interval(2);
  burn(7);
  cut();
  EXPECT(period(), 2);
}

// 10 ticks and then 5, in 300 ms. The mean over time would be 30.
CASE(divides_the_window_by_its_ticks_and_starts_the_next_afresh) {
  START();
  burn(100);
  set_interval(40);
  burn(200);
  cut();
  EXPECT(period(), 20);
  burn(50);
  cut();
  EXPECT(period(), 40);
}
