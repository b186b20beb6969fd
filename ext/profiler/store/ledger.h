// Turns one thread's samples into time for one session. Samples say where time went; the thread's meters say how much.
// Each kind of time has an account. It collects a batch of samples, then divides what its meter has gained among them,
// by weight. So totals match the clocks, and a sample's time does not depend on the one gap that came before it.
// Needs the GVL, and calls no Ruby.
#pragma once

#include "store/recording.h"

// Together these make up a thread's wall time, and the first three its CPU time.
typedef enum {
  TIME_RUNNING,   // on a CPU, with the GVL
  TIME_GC,        // the same, in the garbage collector
  TIME_RELEASED,  // on a CPU without the GVL, going to sleep and waking included
  TIME_BLOCKED,   // off the CPU, without the GVL and not yet wanting it
  TIME_GVL_WAIT,  // off the CPU, wanting the GVL
  TIME_STALLED,   // off the CPU while holding the GVL
  TIME_PREEMPTED, // the same, waiting for a core
  TIME_QUEUED,    // waiting for a core, without the GVL
  TIME_KIND_COUNT
} time_kind;

// How much of each kind a thread has spent. A meter may slip back a little; what was charged then stays charged.
typedef struct {
  int64_t ns[TIME_KIND_COUNT];
  int64_t later_ns[TIME_KIND_COUNT]; // the weight of samples that are added next, whose time is in `ns` already
} meter_readings;

enum { LEDGER_BATCH = 8 };

typedef struct {
  int64_t charged_ns;            // the meter reading up to which time has been given to rows
  int64_t weights[LEDGER_BATCH]; // the time that each waiting sample stands for
  uint32_t rows[LEDGER_BATCH];   // their rows
  uint32_t waiting;              // how many there are
  uint32_t last_row;             // takes what is left when the window ends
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
// Nor is the time between these two readings. Gives how much of it was CPU time.
int64_t ledger_skip(ledger *self, const meter_readings *from, const meter_readings *until);
// A sample that stands for about `weight_ns`.
void ledger_add_estimate(ledger *self, recording *window, const meter_readings *now, time_kind kind, uint32_t row_index,
                         int64_t weight_ns);
// A sample whose time was measured.
void ledger_add_exact(ledger *self, recording *window, const meter_readings *now, time_kind kind, uint32_t row_index,
                      int64_t amount_ns);
// Divides the time so far among the CPU samples that are waiting, without waiting for a full batch.
void ledger_end_batch(ledger *self, recording *window, const meter_readings *now);
// Before closing the ledger of a thread that has ended: see store/short_threads.h.
void ledger_share_stacks(const ledger *self, recording *window, const meter_readings *now, uint32_t origin);
// Charges all time up to `now`. The ledger can go on in another window once `thread` is set anew.
void ledger_close(ledger *self, recording *window, const meter_readings *now, int64_t now_ns);
