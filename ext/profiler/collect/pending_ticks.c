#include "collect/pending_ticks.h"

#include "platform/job.h"
#include "platform/objects.h"

size_t pending_ticks_offset;

void pending_ticks_add(pending_ticks *self, int64_t weight_ns, int64_t now_ns) {
  if (self->total_ns == 0) self->since_ns = now_ns;
  self->total_ns += weight_ns;
  gc_phase phase = objects_gc_phase();
  if (phase != GC_NONE) *(phase == GC_SWEEPING ? &self->sweeping_ns : &self->marking_ns) += weight_ns;
  job_request();
}

taken_ticks pending_ticks_take(pending_ticks *self) {
  if (self->total_ns == 0) return (taken_ticks){0};
  taken_ticks taken = {.since_ns = self->since_ns};
  taken.marking_ns = atomic_exchange(&self->marking_ns, 0);
  taken.sweeping_ns = atomic_exchange(&self->sweeping_ns, 0);
  taken.total_ns = atomic_exchange(&self->total_ns, 0);
  return taken;
}
