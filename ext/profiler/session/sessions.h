// Keeps the list of running sessions, hands every sample to them, and keeps the figures that `stats` reports.
// Everything here needs the GVL and calls no Ruby, unless marked otherwise.
#pragma once

#include "session/sample.h"
#include "session/session.h"

// These variables may be used anywhere.
// Whether any session is running. If none is, hooks and signal handlers do nothing.
extern _Atomic bool sessions_active;
// The interval that the sampler runs at.
extern _Atomic int64_t sessions_interval_ns;
// How many SIGPROF signals the process has received while sampling.
extern _Atomic uint64_t sessions_signal_count;

// Ticks that were skipped, and ticks that fell back to a walk at a safepoint. They are moved into the stats when those
// are next read.
extern _Atomic uint64_t sessions_skipped_ticks;
extern _Atomic uint64_t sessions_inexact_ticks;

// Ticks are skipped until this time on the wall clock.
extern _Atomic int64_t sessions_rest_until_ns;

session *sessions_first(void);
void sessions_set_interval(int64_t interval_ns);
// These end the batch of CPU samples in one thread's ledgers, or in all. The snapshots must have been drained.
void sessions_end_batch(const tracked_thread *thread);
void sessions_end_batches(void);
void sessions_add(session *added);
void sessions_remove(session *removed);

void sessions_add_thread(tracked_thread *thread);
void sessions_end_thread(tracked_thread *thread, VALUE name);
// Hands a sample to each session that wants it. Sources record their samples through this function.
void sessions_record(const sample *seen);
void sessions_name_endpoint(endpoint_owner owner, VALUE endpoint);

// Notes that `count` samples of time have cost `spent_ns` of CPU time.
void sessions_note_sampling(int64_t spent_ns, int64_t count);
// Does the same for ticks. If they took over half an interval each, ticks are skipped for another `spent_ns`.
void sessions_note_ticks(int64_t spent_ns, int64_t count);
// Does the same for an allocation sample, which has its own budget and does not count in `sessions_cost_ns`.
void sessions_note_allocation_sampling(int64_t spent_ns);
// Returns what all samples of time have cost so far.
int64_t sessions_cost_ns(void);
// Counts skipped samples for one session, or for all if `only` is NULL.
void sessions_note_skipped(session *only, double count);
// Charges the CPU time of other threads, calls `session_cut`, and keeps the window's figures for `stats`.
recording *sessions_cut(session *cut, recording *next, int64_t now_ns);

// Returns the figures of one session or, for NULL, of the sampler since it last started.
sampling_stats sessions_stats(const session *only);
void sessions_reset_stats(session *only);
