// The sessions that are running, which every sample is handed to, and the figures that `stats` reports.
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// Anywhere: whether any session runs. Hooks and handlers do nothing otherwise.
extern _Atomic bool sessions_active;
// Anywhere: the interval that the sampler runs at.
extern _Atomic int64_t sessions_interval_ns;
// Anywhere: SIGPROFs that the process has taken while sampling.
extern _Atomic uint64_t sessions_signal_count;

// Anywhere: ticks that were skipped, and ticks that fell back to a walk at a safepoint. The next figures take them in.
extern _Atomic uint64_t sessions_skipped_ticks;
extern _Atomic uint64_t sessions_inexact_ticks;

// Anywhere: ticks are skipped until then, on the wall clock.
extern _Atomic int64_t sessions_rest_until_ns;

session *sessions_first(void);
void sessions_set_interval(int64_t interval_ns);
// Ends the batch of CPU samples in every ledger. The snapshots must have been drained.
void sessions_end_batches(void);
void sessions_add(session *added);
void sessions_remove(session *removed);

void sessions_add_thread(tracked_thread *thread);
void sessions_end_thread(tracked_thread *thread, VALUE name);
// The one way from a source to the recordings.
void sessions_record(const sample *seen);
void sessions_name_endpoint(endpoint_owner owner, VALUE endpoint);

// `count` samples of time have cost `spent_ns` of CPU.
void sessions_note_sampling(int64_t spent_ns, int64_t count);
// The same for ticks. If each took over half an interval, ticks rest for as long again.
void sessions_note_ticks(int64_t spent_ns, int64_t count);
// The same for a sample of an allocation, which has a budget of its own.
void sessions_note_allocation_sampling(int64_t spent_ns);
// What all samples of time have cost so far.
int64_t sessions_cost_ns(void);
// Samples were not taken, for one session or (NULL) for all.
void sessions_note_skipped(session *only, double count);
// `session_cut`, with the CPU of other threads, and the window's figures kept for `stats`.
recording *sessions_cut(session *cut, recording *next, int64_t now_ns);

// The figures of one session or (NULL) of the sampler since it last started.
sampling_stats sessions_stats(const session *only);
void sessions_reset_stats(session *only);
