// Turns one thread's samples into time for one session. Samples say where time went, and the meters say how much.
// Each kind of time has an account, which collects a batch of samples and then divides what its meter has gained among
// them, by weight. So totals match the clocks, and a sample's time does not depend on the single gap before it.
// Everything here needs the GVL and calls no Ruby.
#pragma once

#include "store/recording.h"

// These add up to a thread's wall time. The first three add up to its CPU time.
typedef enum {
  TIME_RUNNING,   // on a CPU, with the GVL
  TIME_GC,        // the same, in the garbage collector
  TIME_RELEASED,  // on a CPU without the GVL, including the cost of sleeping and waking
  TIME_BLOCKED,   // off the CPU, without the GVL and not yet wanting it
  TIME_GVL_WAIT,  // off the CPU, wanting the GVL
  TIME_STALLED,   // off the CPU while holding the GVL
  TIME_PREEMPTED, // the same, waiting for a core
  TIME_QUEUED,    // waiting for a core, without the GVL
  TIME_KIND_COUNT
} time_kind;

// The time of each kind that a thread has spent. A meter may go back a little, but a charge is never undone.
typedef struct {
  int64_t ns[TIME_KIND_COUNT];
  int64_t later_ns[TIME_KIND_COUNT]; // the weight of samples that come next, whose time is already in `ns`
} meter_readings;

enum { LEDGER_BATCH = 8 };

typedef struct {
  int64_t charged_ns;            // the meter reading up to which time has been charged to rows
  int64_t weights[LEDGER_BATCH]; // the time that each sample in the batch stands for
  uint32_t rows[LEDGER_BATCH];   // their rows
  uint32_t waiting;              // the number of samples in the batch
  uint32_t last_row;             // gets the uncharged time when the window ends
  bool sampled;                  // whether there is a last row
} account;

typedef struct {
  account accounts[TIME_KIND_COUNT];
  uint32_t thread; // its number in the recording
} ledger;

static inline bool time_is_on_cpu(time_kind kind) { return kind <= TIME_RELEASED; }
thread_state time_state(time_kind kind);

// Time spent before `now` is never charged.
void ledger_open(ledger *self, uint32_t thread, const meter_readings *now);
// Excludes the time between two readings from being charged. Returns how much of it was CPU time.
int64_t ledger_skip(ledger *self, const meter_readings *from, const meter_readings *until);
// Adds a sample that stands for about `weight_ns`.
void ledger_add_estimate(ledger *self, recording *window, const meter_readings *now, time_kind kind, uint32_t row_index,
                         int64_t weight_ns);
// Adds a sample whose time was measured.
void ledger_add_exact(ledger *self, recording *window, const meter_readings *now, time_kind kind, uint32_t row_index,
                      int64_t amount_ns);
// Divides the time so far among the current batch of CPU samples, even if that batch is not full.
void ledger_end_batch(ledger *self, recording *window, const meter_readings *now);
// Call it before closing the ledger of a thread that has ended. See store/short_threads.h.
void ledger_share_stacks(const ledger *self, recording *window, const meter_readings *now, uint32_t origin);
// Charges all time up to `now`. The ledger can continue in another window once `thread` has been set again.
void ledger_close(ledger *self, recording *window, const meter_readings *now, int64_t now_ns);
