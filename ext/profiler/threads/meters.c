#include "threads/meters.h"

void meters_start(thread_meters *self, int64_t now_ns, int64_t cpu_clock_ns) {
  *self = (thread_meters){.checked_ns = now_ns, .checked_cpu_ns = cpu_clock_ns};
}

int64_t meters_unchecked_cpu_ns(const thread_meters *self, int64_t cpu_clock_ns) {
  return self->checked_cpu_ns == CPU_UNKNOWN ? 0 : max_ns(0, cpu_clock_ns - self->checked_cpu_ns);
}

void meters_check(thread_meters *self, int64_t now_ns, int64_t cpu_clock_ns) {
  int64_t wall_ns = max_ns(0, now_ns - self->checked_ns);
  int64_t cpu_ns = meters_unchecked_cpu_ns(self, cpu_clock_ns);
  self->checked_ns += wall_ns;
  self->checked_cpu_ns = max_ns(self->checked_cpu_ns, cpu_clock_ns);
  self->wall_ns += wall_ns;
  self->cpu_ns += cpu_ns;
  self->cpu_lead_ns = max_ns(0, self->cpu_lead_ns + cpu_ns - wall_ns);

  // Time off the CPU goes to the waits first, and the rest is a stall. Time without the GVL that was neither blocked
  // nor waiting for it was CPU time, as in a C call.
  int64_t off_cpu_ns = max_ns(0, wall_ns - cpu_ns);
  int64_t gvl_wait_ns = min_ns(off_cpu_ns, self->open_ready_ns);
  int64_t blocked_ns = min_ns(off_cpu_ns - gvl_wait_ns, self->open_released_ns);
  self->gvl_wait_ns += gvl_wait_ns;
  self->blocked_ns += blocked_ns;
  self->released_cpu_ns += self->open_released_ns + self->open_ready_ns - gvl_wait_ns - blocked_ns;
  self->open_released_ns = self->open_ready_ns = 0;
}

meter_readings meters_read(const thread_meters *self) {
  int64_t rest_ns = self->wall_ns - self->cpu_ns - self->gvl_wait_ns - self->preempted_ns - self->queued_ns;
  int64_t blocked_ns = self->waits_are_untimed ? rest_ns : self->blocked_ns;
  return (meter_readings){.ns = {
                              [TIME_RUNNING] = meters_held_cpu_ns(self) - self->gc_ns,
                              [TIME_GC] = self->gc_ns,
                              [TIME_RELEASED] = self->released_cpu_ns,
                              [TIME_BLOCKED] = blocked_ns,
                              [TIME_GVL_WAIT] = self->gvl_wait_ns,
                              [TIME_STALLED] = rest_ns - blocked_ns,
                              [TIME_PREEMPTED] = self->preempted_ns,
                              [TIME_QUEUED] = self->queued_ns,
                          }};
}
