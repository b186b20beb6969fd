// Decides which allocations to sample. Consecutive allocations form a run. One random allocation of each run is
// sampled, and weighted by the run's length. So totals are true counts, and no cycle in the program can stay in step
// with the samples.
// Runs start at a length of one, which makes small programs exact, and grow until sampling fits its budget.
// This module only does arithmetic.
#pragma once

#include <stdint.h>

// What the sessions ask for.
typedef struct {
  int64_t longest_run; // the longest run that is accurate enough for them
  double share;        // of wall time that sampling may take, unless accuracy needs more
} allocation_demand;

typedef struct {
  int64_t passed;     // allocations since the last review; the hook updates this and `countdown`
  int64_t countdown;  // allocations up to and including the next sample
  int64_t run;        // the length of that sample's run, which is its weight
  int64_t rest;       // what is left of the run after it
  int64_t next_run;   // the length of the runs to come
  int64_t budget_run; // the length that the budget allows
  double cost_ns;     // of one sample, as a moving average
  double spacing_ns;  // between samples, as the budget allows
  int64_t reviewed_ns;
  struct {
    int64_t started_ns;
    int64_t allocations;
    int64_t samples;
  } period; // since `budget_run` was last set
  uint64_t random;
} allocation_pacer;

// After this call, the next allocation is sampled.
void allocation_pacer_restart(allocation_pacer *self, int64_t now_ns);

// Adds to `demand` a session that has seen `seen` allocations. `target` is its overhead target as a fraction, or 0.
// `period_ns` is the length of its windows, or 0 if it may end at any moment.
void allocation_pacer_ask(const allocation_pacer *self, allocation_demand *demand, int64_t seen, double target,
                          int64_t period_ns);
// Call it after a sample, which began at `started_ns` and cost `spent_ns`.
void allocation_pacer_adjust(allocation_pacer *self, allocation_demand demand, int64_t started_ns, int64_t spent_ns);
// Call it periodically, between samples. It shortens a run that was sized for a burst of allocations that has ended.
void allocation_pacer_review(allocation_pacer *self, int64_t now_ns);
// Starts the next countdown. Call it when the countdown reaches zero, whether or not a sample was taken.
void allocation_pacer_advance(allocation_pacer *self);
