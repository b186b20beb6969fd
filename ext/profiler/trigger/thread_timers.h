// A CPU timer for each thread, which sends SIGPROF to that thread alone and only while it runs. So the signal cannot
// reach a sleeping thread and interrupt its system call, as setitimer's can. Only Linux has them.
// trigger/cpu_timer.h decides when they run, and its lock guards every function here.
#pragma once

#include "platform/clock.h"

bool thread_timers_work(void);

// `slot` is the thread's number, under 65,536.
void thread_timers_add(uint32_t slot, cpu_handle thread);
void thread_timers_remove(uint32_t slot);
// For all threads, and those added later. 0 stops them.
void thread_timers_set(int64_t interval_ns);
// In a forked child, which has none of the timers.
void thread_timers_forget_parent(void);
