#include "trigger/allocation_duty.h"

#include "base/random.h"
#include "platform/clock.h"

// The hook adds about this much to each allocation.
enum { HOOK_COST_NS = 60 };
// The heap counts as growing if the survivors exceed their previous maximum by more than one for every this many
// allocations in the stretch.
enum { ALLOCATIONS_PER_SURVIVOR = 30 };
// A session can end at any moment, so a group may grow by only one stretch for every this many that have passed.
enum { STRETCHES_PER_GROUP_SIZE = 4 };
// For accurate counts, a window needs at least this many groups, and the hook must be on for at least this long.
enum { LEAST_GROUPS = 16 };
#define LEAST_HOOKED_NS (500 * MILLISECOND_NS)

static void start_group(allocation_duty *self, int64_t size, int64_t now_ns, uint64_t allocated) {
  self->size = size;
  self->stretch = 0;
  self->chosen = random_below(&self->random, size);
  self->started_ns = now_ns;
  self->overdue_ns = INT64_MAX;
  self->allocated = allocated;
}

void allocation_duty_restart(allocation_duty *self, int64_t now_ns, object_counts counts) {
  self->random += (uint64_t)now_ns;
  self->latest = counts;
  self->stretches = 0;
  start_group(self, 1, now_ns, counts.allocated);
}

void allocation_duty_advance(allocation_duty *self, duty_limits limits, int64_t now_ns, object_counts counts) {
  uint64_t allocated = counts.allocated;
  bool grows =
      counts.survivors > self->latest.survivors + ((allocated - self->latest.allocated) / ALLOCATIONS_PER_SURVIVOR);
  if (counts.survivors > self->latest.survivors) self->latest.survivors = counts.survivors;
  self->latest.allocated = allocated;
  self->stretches++;
  if (grows) {
    start_group(self, 1, now_ns, allocated);
    return;
  }
  if (++self->stretch < self->size && now_ns < self->overdue_ns) return;
  int64_t elapsed_ns = max_ns(1, now_ns - self->started_ns);
  double cost = (double)(allocated - self->allocated) * HOOK_COST_NS / (double)elapsed_ns;
  int64_t affordable = limits.share > 0 ? 1 + (int64_t)(cost / limits.share) : 1;
  int64_t group_ns = limits.window_ns / LEAST_GROUPS;
  int64_t accurate = min_ns(limits.window_ns / LEAST_HOOKED_NS, group_ns * self->stretch / elapsed_ns);
  accurate = min_ns(accurate, 1 + (self->stretches / STRETCHES_PER_GROUP_SIZE));
  start_group(self, max_ns(1, min_ns(affordable, accurate)), now_ns, allocated);
  if (self->size > 1) self->overdue_ns = now_ns + (2 * group_ns);
}
