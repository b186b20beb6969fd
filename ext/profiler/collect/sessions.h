// The sessions that are running, which every sample is handed to, and the figures that `stats` reports.
// Needs the GVL, and calls no Ruby, unless marked otherwise.
#pragma once

#include "collect/session.h"

// Anywhere: whether any session runs. Hooks and handlers do nothing otherwise.
extern _Atomic bool sessions_active;
// Anywhere: the interval that the sampler runs at.
extern _Atomic int64_t sessions_interval_ns;
// Anywhere: SIGPROFs that the process has taken while sampling.
extern _Atomic uint64_t sessions_signal_count;

session *sessions_first(void);
void sessions_add(session *added);
void sessions_remove(session *removed);

void sessions_add_thread(tracked_thread *thread);
void sessions_end_thread(tracked_thread *thread, VALUE name);
void sessions_record(const sighting *seen);
void sessions_name_endpoint(endpoint_owner owner, VALUE endpoint);

// One sampling, which began at `started_ns`, is over. Gives what it cost.
int64_t sessions_note_sampling(int64_t started_ns);
// What all samplings so far have cost.
int64_t sessions_cost_ns(void);
// Samples were not taken, for one session or (NULL) for all.
void sessions_note_skipped(session *only, double count);
// A window is over: keeps its figures.
void sessions_note_window(session *owner, const recording *window);

// The figures of one session or (NULL) of the sampler since it last started.
sampling_stats sessions_stats(const session *only);
void sessions_reset_stats(session *only);
