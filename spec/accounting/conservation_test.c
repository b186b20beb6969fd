// Random programs, cut into windows at random. Each window must hold just what each thread's clocks gained in it.
#include "base/random.h"
#include "support.h"

enum { SEEDS = 100, STEPS = 2000, THREADS = 40, NOBODY = -1 };

static uint64_t random_state;
static bool is_calm; // the holder of the GVL is always on a core
static bool has_signals;
static int holder = MAIN;
static int begun = 1;
static double gc_left; // Ruby's total, less what the windows have shown
static struct {
  bool alive;
  bool wants_gvl;
  double wall; // in this window
  double cpu;
} truth[THREADS] = {[MAIN].alive = true};

static int below(int bound) { return (int)random_below(&random_state, bound); }

// From a microsecond, which is under every threshold, to five intervals.
static double random_ms(void) {
  static const int most_us[] = {100, 2000, 10000, 50000};
  return (1 + below(most_us[below(4)])) / 1000.0;
}

static void move_and_label(int thread) {
  static const char *const tenants[] = {"acme", "initech"};
  act_as(thread);
  move_to((char)('a' + below(5)));
  if (below(4) == 0) set_labels(tenants[below(2)], thread + 1);
}

static void pass_time(void) {
  double ms = random_ms();
  for (int thread = 0; thread < begun; thread++) {
    if (!truth[thread].alive) continue;
    truth[thread].wall += ms;
    if (thread == holder || truth[thread].wants_gvl || below(8) > 0) continue;
    burn_aside(thread, ms);
    truth[thread].cpu += ms;
    act_as(thread);
    if (has_signals && below(2)) send_sigprof();
  }
  if (holder == NOBODY) {
    idle(ms);
    return;
  }
  move_and_label(holder);
  int choice = below(is_calm ? 4 : 6);
  if (choice < 4) truth[holder].cpu += ms;
  if (choice == 0) gc_left += ms;
  void (*const ways[])(double) = {collect_garbage, burn, burn, burn, idle, wait_for_core};
  ways[choice](ms);
  if (choice == 0 && below(2)) tick_in_gc(below(2) ? GC_MARKING : GC_SWEEPING);
  if (choice < 4 && has_signals && below(2)) send_sigprof();
}

static void check_window(void) {
  act_as(holder);
  cut();
  for (int thread = 0; thread < begun; thread++) {
    totals found = totals_of(thread);
    EXPECT(found.wall, truth[thread].wall);
    EXPECT(found.cpu, truth[thread].cpu);
    EXPECT(found.negative_rows, 0);
    EXPECT(found.foreign_rows, 0);
    if (is_calm) EXPECT(found.running + found.gc, truth[thread].cpu);
    gc_left -= found.gc;
    truth[thread].wall = truth[thread].cpu = 0;
  }
  EXPECT_BETWEEN(gc_left, 0, 1e9);
}

static void give_up_gvl(void) {
  move_and_label(holder);
  if (holder != MAIN && below(10) == 0) {
    end_thread();
    truth[holder].alive = false;
  } else {
    release_gvl();
  }
  holder = NOBODY;
}

static void want_gvl(int thread) {
  if (!truth[thread].alive || thread == holder) return;
  act_as(thread);
  ask_for_gvl();
  truth[thread].wants_gvl = holder != NOBODY;
  if (holder != NOBODY) return;
  take_gvl();
  holder = thread;
}

static void step(void) {
  int choice = below(100);
  if (choice < 35) {
    pass_time();
  } else if (choice < 50) {
    tick();
  } else if (choice < 80) {
    want_gvl(below(begun));
  } else if (holder == NOBODY) {
    if (choice < 95 || begun == THREADS) return;
    holder = begun++;
    begin_thread(holder, below(3));
    truth[holder].alive = true;
  } else if (choice < 96) {
    give_up_gvl();
  } else if (choice < 97) {
    set_interval(1 + below(30));
  } else {
    check_window();
  }
}

static void run_random_program(int seed) {
  random_state = seed;
  has_signals = below(2);
  START(.signals = has_signals, .timeline = below(2), .inexact = below(4) == 0, .jit = below(2));
  for (int steps = 0; steps < STEPS; steps++) step();
  if (holder == NOBODY) want_gvl(MAIN);
  check_window();
}

CASE(neither_loses_nor_repeats_time) { for_seeds(SEEDS, run_random_program); }

CASE(shows_only_cpu_time_as_running_if_no_thread_stalls) {
  is_calm = true;
  for_seeds(SEEDS, run_random_program);
}

CASE(counts_a_wait_that_spans_two_windows_once) {
  START();
  move_to('w');
  release_gvl();
  begin_thread(1, 11);
  run_at('x', 50);
  cut();
  EXPECT_TEXT(profile(), "w blocked 50");
  wait_at('x', 30);
  end_thread();
  act_as(MAIN);
  take_gvl();
  run_at('a', 20);
  cut();
  EXPECT_TEXT(profile(), "a running 20, w blocked 30");
}
