// Sends SIGPROF from CPU timers. Each thread has its own timer where the system supports that. Otherwise setitimer
// provides one for the process, whose signal usually, but not always, goes to the thread that used the CPU.
// This module never takes the signal or the timer from another owner. Its functions work on any thread, with or without
// the GVL.
#pragma once

#include "platform/clock.h"

// macOS delivers SIGPROF mostly at system calls, which would be charged the time of the code around them.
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
// These two describe the latest start. The period is the CPU time between two signals.
int64_t cpu_timer_period_ns(void);
bool cpu_timer_is_per_thread(void);

// `slot` is the thread's number. These two may be called whether or not the timer is running.
void cpu_timer_add_thread(uint32_t slot, cpu_handle thread);
void cpu_timer_remove_thread(uint32_t slot);

// Stops, and refuses to start until `cpu_timer_try_again`. `reason` must be a literal.
void cpu_timer_give_up(const char *reason);
// Gives up if other code has replaced the signal handler or the timer.
void cpu_timer_check_ownership(void);
// Returns the reason why the timer gave up, or NULL.
const char *cpu_timer_refusal(void);
void cpu_timer_try_again(void);

// Call these around exec and trap, after which a tick or a pending signal could reach the default handler, which ends
// the process. Pauses nest.
void cpu_timer_pause(void);
void cpu_timer_resume(void);

// These pause the timer during fork. A signal restarts fork, so one that outlasts the interval might never finish.
void cpu_timer_before_fork(void);
void cpu_timer_after_fork_in_parent(void);
void cpu_timer_after_fork_in_child(void);
