// The governor aims at four fifths of its target: at 1.6% for a target of 2%.
#include "support.h"

CASE(keeps_the_requested_interval_while_that_is_cheap) {
  start_governor(10, 0.02);
  EXPECT(govern(10, 0.016), 10);
  EXPECT(govern(10, 0), 10);
}

CASE(widens_in_proportion_to_the_cost_and_then_holds) {
  start_governor(10, 0.02);
  EXPECT(govern(10, 0.04), 25);
  EXPECT(govern(25, 0.016), 25);
}

CASE(widens_sixteenfold_at_most_and_never_past_a_second) {
  start_governor(10, 0.02);
  EXPECT(govern(10, 1), 160);
  EXPECT(govern(160, 1), 1000);
}

CASE(narrows_by_half_at_most) {
  start_governor(10, 0.02);
  EXPECT(govern(10, 0.08), 50);
  EXPECT(govern(50, 0), 25);
  EXPECT(govern(25, 0), 12.5);
  EXPECT(govern(12.5, 0), 10);
}

// Another session runs the sampler at 1 ms. What costs 8% there would cost 0.8% at 10 ms.
CASE(judges_the_cost_by_the_interval_that_really_ran) {
  start_governor(10, 0.02);
  EXPECT(govern(1, 0.08), 10);
}

CASE(stays_put_without_a_target) {
  start_governor(10, 0);
  EXPECT(govern(10, 0.9), 10);
}
