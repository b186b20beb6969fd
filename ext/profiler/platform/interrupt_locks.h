// On Ruby 3.4, a forked child hangs if another thread held its own interrupt lock at the fork (ruby/ruby#12981). A
// thread takes that lock after each blocking call, so our threads would bring the hang to a program that has none.
#pragma once

#include <ruby/version.h>

#define INTERRUPT_LOCKS_OUTLIVE_FORK (RUBY_API_VERSION_CODE == 30400)

// Runs inside fork, in the child. Resets the locks of the Ractor's threads, as later Rubies do, if the survey has found
// them.
void interrupt_locks_forget_parent(void);
