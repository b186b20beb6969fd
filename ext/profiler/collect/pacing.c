#include "collect/pacing.h"

#include "collect/native_ticks.h"
#include "collect/ticks.h"
#include "session/sessions.h"
#include "trigger/conflicts.h"
#include "trigger/cpu_timer.h"
#include "trigger/ticker.h"

static bool has_run;
static bool used_signals; // as the last run ended
static bool needs_retuning;
static const char *trouble;

static struct {
  int64_t at_ns;
  int64_t cost_ns;
} governed;

static bool uses_signals(void) { return sessions_active ? cpu_timer_running() : used_signals; }
const char *pacing_trouble(void) { return trouble ? trouble : cpu_timer_refusal(); }

const char *pacing_trigger_name(void) {
  if (!has_run) return "none";
  return uses_signals() ? "setitimer" : "signal_free";
}

const char *pacing_timer_name(void) {
  if (!uses_signals()) return "none";
  return cpu_timer_is_per_thread() ? "thread" : "process";
}

// `signals: false` is a guarantee, so it overrides every other session's setting.
static bool wants_signals(void) {
  bool insisted = false;
  bool prefers_ticker = CPU_TIMER_IS_BIASED;
  for (const session *each = sessions_first(); each; each = each->next) {
    if (each->signals == SIGNALS_OFF) return false;
    insisted |= each->signals == SIGNALS_ON;
    prefers_ticker |= each->governor.requested_ns < clock_kernel_tick_ns();
  }
  if (threads_share_native_threads()) cpu_timer_give_up("with RUBY_MN_THREADS=1, SIGPROF can crash Ruby");
  if (!insisted && prefers_ticker && !native_ticks_wanted()) return false;
  if (insisted ? conflicts_are_fatal() : conflicts_find() != NULL) cpu_timer_give_up(conflicts_find());
  return true;
}

void pacing_choose_clock(void) {
  bool force_getrusage = false;
  for (const session *each = sessions_first(); each; each = each->next) force_getrusage |= each->force_getrusage;
  cpu_clock_choose(force_getrusage);
}

void pacing_retune(void) {
  needs_retuning = false;
  int64_t interval_ns = INT64_MAX;
  for (const session *each = sessions_first(); each; each = each->next) {
    interval_ns = min_ns(interval_ns, each->governor.interval_ns);
  }
  bool is_new_interval = interval_ns != sessions_interval_ns;
  bool had_signals = cpu_timer_running();
  sessions_set_interval(interval_ns);
  if (wants_signals()) {
    // Native frames are wanted for threads that Ruby does not know too, which needs the process-wide timer.
    cpu_timer_start(interval_ns, native_ticks_wanted() || !cpu_clock_is_per_thread());
  } else {
    cpu_timer_stop();
  }
  trouble = ticker_start(interval_ns, ticks_on_wall_tick) ? NULL : "no native thread could be started for the ticker";
  // Each trigger misses a different share of its ticks, so weights from before and after a change are not comparable.
  if (is_new_interval || had_signals != cpu_timer_running()) sessions_end_batches();
}

static int64_t cost_ns(void) {
  return sessions_cost_ns() + ((int64_t)(sessions_signal_count + ticker_wakeups()) * GOVERNOR_WAKEUP_COST_NS);
}

bool pacing_review(void) {
  static const char *known_conflict;
  SAMPLER_LOCK();
  int64_t now_ns = clock_wall_ns();
  int64_t elapsed_ns = now_ns - governed.at_ns;
  needs_retuning |= conflicts_find() != known_conflict;
  known_conflict = conflicts_find();
  if (elapsed_ns >= GOVERNOR_PERIOD_NS) {
    double overhead = (double)(cost_ns() - governed.cost_ns) / (double)elapsed_ns;
    for (session *each = sessions_first(); each; each = each->next) {
      governor *budget = &each->governor;
      double missed =
          ((double)elapsed_ns / (double)budget->requested_ns) - ((double)elapsed_ns / (double)sessions_interval_ns);
      if (missed > 0) sessions_note_skipped(each, missed);
      int64_t earlier_ns = budget->interval_ns;
      governor_adjust(budget, sessions_interval_ns, overhead);
      needs_retuning |= budget->interval_ns != earlier_ns;
    }
    governed.at_ns = now_ns;
    governed.cost_ns = cost_ns();
  }
  return needs_retuning;
}

void pacing_start(void) {
  has_run = true;
  governed.at_ns = clock_wall_ns();
  governed.cost_ns = cost_ns();
  cpu_timer_try_again();
}

void pacing_stop(void) {
  used_signals = cpu_timer_running();
  cpu_timer_stop();
  ticker_stop();
}
