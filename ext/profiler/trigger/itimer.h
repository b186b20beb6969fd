// SIGPROF from setitimer, which comes only when CPU is burnt, and mostly to the thread that burnt it.
// It never takes the signal or the timer from another owner. Its functions work on any thread, with or without the GVL.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// `on_signal` runs in the signal handler, with the interrupted ucontext_t.
void itimer_init(void (*on_signal)(void *context));

// Starts the timer, or changes its interval. If the signal has another owner it gives up instead.
void itimer_start(int64_t interval_ns);
// The handler stays installed, so that a late signal is harmless.
void itimer_stop(void);
bool itimer_running(void);

// Stops, and refuses to start until `itimer_try_again`. `reason` must be a literal.
void itimer_give_up(const char *reason);
// Gives up if someone has replaced the handler or the timer.
void itimer_check_ownership(void);
// Why it gave up, or NULL.
const char *itimer_refusal(void);
void itimer_try_again(void);

// Around exec and trap, after which the timer or a pending signal could meet the default handler. Pauses nest.
void itimer_pause(void);
void itimer_resume(void);
