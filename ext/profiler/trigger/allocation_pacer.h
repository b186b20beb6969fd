// Says which allocations to sample. They are cut into runs, and one at a random place in each run stands for all of it.
// So totals are true counts, and no cycle in the program can keep step with the samples.
// Runs start at a length of one, which makes small programs exact, and grow until sampling fits its budget.
// Pure arithmetic.
#pragma once

#include <stdint.h>

// What the sessions ask for.
typedef struct {
  int64_t longest_run; // for their accuracy
  double share;        // of wall time, that sampling may take once accuracy is served
} allocation_demand;

typedef struct {
  int64_t passed;     // allocations since the last review; the hook counts this and the next
  int64_t countdown;  // allocations up to and including the next sample
  int64_t run;        // the length of that sample's run, which is its weight
  int64_t rest;       // what is left of the run after it
  int64_t next_run;   // the length of the runs to come
  int64_t budget_run; // the length that the budget allows
  double cost_ns;     // of one sample, lately
  double spacing_ns;  // between samples, as the budget allows
  int64_t reviewed_ns;
  struct {
    int64_t started_ns;
    int64_t allocations;
    int64_t samples;
  } period; // since `budget_run` was last set
  uint64_t random;
} allocation_pacer;

// The next allocation is sampled.
void allocation_pacer_restart(allocation_pacer *self, int64_t now_ns);

// Adds a session that has seen `seen` allocations. `target` is its overhead target as a share, or 0.
// `period_ns` is how long its windows are going to be, or 0 if it may end at any moment.
void allocation_pacer_ask(const allocation_pacer *self, allocation_demand *demand, int64_t seen, double target,
                          int64_t period_ns);
// A sample was taken, which began at `started_ns` and cost `spent_ns`.
void allocation_pacer_adjust(allocation_pacer *self, allocation_demand demand, int64_t started_ns, int64_t spent_ns);
// Now and then, between samples: cuts short a run that a burst has left too long for the quiet after it.
void allocation_pacer_review(allocation_pacer *self, int64_t now_ns);
// The countdown is over, whether or not a sample was taken: starts the next.
void allocation_pacer_advance(allocation_pacer *self);
