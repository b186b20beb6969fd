// A scripted process for the accounting code to measure. Only support.c knows that code's structs and functions.
// All times are in milliseconds. Threads are small numbers, and a stack is one letter.
// Events happen to the acting thread, which is MAIN at first.
#pragma once

#include "cases.h"
#include "collect/gc_time.h"
#include "platform/objects.h"
#include "platform/vm.h"

enum { MAIN, SCRIPTED_THREADS = 128, UNKNOWN = -1 };

typedef struct {
  bool signals;       // SIGPROF is on
  bool timeline;      // rows have time stamps
  bool gc_unmeasured; // GC.measure_total_time is off
  bool inexact;       // the session has `exact: false`
  double drain_cost;  // see `largest_drain`
  bool jit;           // code is compiled, so the job is seldom requested
} options;

// Starts a session with an interval of 10 ms. MAIN holds the GVL.
#define START(...) start((options){__VA_ARGS__})
void start(options chosen);

// Threads. A new one acts, and holds the GVL. `origin` is the line that started it, or 0 if that is not known.
void begin_thread(int thread, int origin);
void end_thread(void);
void act_as(int thread);
void move_to(char stack);
void set_labels(const char *tenant, int span);

// Time passes.
void burn(double ms);
void collect_garbage(double ms);
void idle(double ms);
void wait_for_core(double ms);
// These leave the wall clock alone: the work runs beside the acting thread.
void burn_aside(int thread, double ms);
void collect_on_helper(double ms);
void collect_in_other_ractor(double ms);
void hide_run_delay(bool hidden);

// The GVL. Taking it includes asking for it.
void release_gvl(void);
void ask_for_gvl(void);
void take_gvl(void);

// The ticker ticks. Then the holder of the GVL runs the job, if that was requested.
void tick(void);
void tick_in_gc(gc_phase phase);
void send_sigprof(void);
void set_interval(double ms);
void set_overhead_target(double share);
// Ends the window. The results below are those of the last window that ended.
void cut(void);

// These stay at one stack for some intervals, with a tick at the end of each.
void run_at(char stack, double ms);
void wait_at(char stack, double ms);

// Single modules, for the acting thread.
void restart_meters(double cpu_clock);
void check_meters_at(double wall_clock, double cpu_clock);
void check_meters(void);
void note_wait(double released, double wanting_gvl);
void review_run_delay(void);
double place_run_delay(void);
void claim_gc(double ticked);
void take_sample(time_kind kind, double weight);

// MAIN's ledger, with meters that are set directly.
void spend(time_kind kind, double ms);
void reopen_ledger(void);
void announce_samples(time_kind kind, double weight);
void add_estimates(int count, time_kind kind, char stack, double weight);
void add_exact(time_kind kind, char stack, double ms);
void end_batch(void);
void close_ledger(void);

// The governor. `govern` gives the new interval.
void start_governor(double requested, double target);
double govern(double running_interval, double overhead);

// The acting thread's meters, as "running 6, blocked 4".
const char *meters(void);
double meter(time_kind kind);
// A thread's wall time, sorted, as "a running 6, b blocked 4". Labels, time stamps, and CPU time that the state does
// not imply are shown too: "a running tenant=x span=7 @20 10 (cpu 6)". Time between samples is at the stack "?".
const char *profile_of(int thread);
static inline const char *profile(void) { return profile_of(MAIN); }
double time_at(char stack);
double period(void);

typedef struct {
  double wall;
  double cpu;
  double running; // wall time in that state
  double gc;
  int negative_rows;
  int foreign_rows; // with a span id other than the thread's own number plus one
} totals;
totals totals_of(int thread);

// How often the dear things were done.
int run_delay_reads(void);
int stack_reads(void);
int jobs_run(void);
// The most snapshots that one job or hook has drained. Each takes `drain_cost` of wall time.
int largest_drain(void);
// Takes a snapshot for a listener and drains for it, as a sampled malloc does. Gives the samples that it has had.
int sample_for_listener(void);
int intervals_per_tick(void);
