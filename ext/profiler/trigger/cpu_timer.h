// SIGPROF from CPU timers: one for each thread where the system has them, or else setitimer's one for the process,
// whose signal goes mostly, but not always, to the thread that burnt the CPU. It never takes the signal or the timer
// from another owner. Its functions work on any thread, with or without the GVL.
#pragma once

#include "platform/clock.h"

// macOS delivers SIGPROF mostly at system calls, which would get the time of the code around them.
#ifdef __APPLE__
#define CPU_TIMER_IS_BIASED true
#else
#define CPU_TIMER_IS_BIASED false
#endif

// `on_signal` runs in the signal handler, with the interrupted ucontext_t.
void cpu_timer_init(void (*on_signal)(void *context));

// Starts the timer, or changes its interval. If the signal has another owner it gives up instead.
// With `whole_process`, threads that were never added get signals too.
void cpu_timer_start(int64_t interval_ns, bool whole_process);
// The handler stays installed, so that a late signal is harmless.
void cpu_timer_stop(void);
bool cpu_timer_running(void);
// These two are of the latest start. The period is the CPU time between two signals.
int64_t cpu_timer_period_ns(void);
bool cpu_timer_is_per_thread(void);

// `slot` is the thread's number. They may be called whether or not the timer runs.
void cpu_timer_add_thread(uint32_t slot, cpu_handle thread);
void cpu_timer_remove_thread(uint32_t slot);

// Stops, and refuses to start until `cpu_timer_try_again`. `reason` must be a literal.
void cpu_timer_give_up(const char *reason);
// Gives up if someone has replaced the handler or the timer.
void cpu_timer_check_ownership(void);
// Why it gave up, or NULL.
const char *cpu_timer_refusal(void);
void cpu_timer_try_again(void);

// Around exec and trap, after which the timer or a pending signal could meet the default handler. Pauses nest.
void cpu_timer_pause(void);
void cpu_timer_resume(void);

// A signal restarts fork, so one that takes longer than the interval might never finish. The timer pauses for it.
void cpu_timer_before_fork(void);
void cpu_timer_after_fork_in_parent(void);
void cpu_timer_after_fork_in_child(void);
