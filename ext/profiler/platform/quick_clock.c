#include "platform/quick_clock.h"

#define GAP_NS (100 * MICROSECOND_NS)
// Longer than this between the two counter reads, and the thread was interrupted.
enum { PAIRING_CYCLES = 2000 };

// The rate comes from the last two real readings, so it follows a counter that changes speed.
int64_t quick_clock_read_anew(quick_clock *self) {
  uint64_t before = QUICK_CLOCK_CYCLES();
  int64_t wall_ns = clock_wall_ns();
  uint64_t cycles = QUICK_CLOCK_CYCLES();
  bool paired = cycles - before < PAIRING_CYCLES;
  int64_t elapsed_ns = wall_ns - self->wall_ns;
  if (!paired || self->cycles == 0 || cycles <= self->cycles) {
    self->gap_cycles = 0;
  } else if (elapsed_ns >= GAP_NS / 2) {
    double ns_per_cycle = (double)elapsed_ns / (double)(cycles - self->cycles);
    self->ns_per_2_32 = ns_per_cycle < 1000 ? (uint64_t)(ns_per_cycle * 4294967296.0) : 0;
    self->gap_cycles = (uint64_t)((double)GAP_NS / ns_per_cycle);
  } else {
    return wall_ns; // too soon to tell the rate: keep the earlier pair
  }
  self->cycles = paired ? cycles : 0;
  self->wall_ns = wall_ns;
  return wall_ns;
}
