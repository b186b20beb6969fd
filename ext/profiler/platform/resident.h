// Reads the process's resident set size (RSS), and the kernel's counts of the page faults that add to it.
// Every function here may run in a signal handler. None allocates, keeps a file open or changes errno.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A failed read returns this. RSS comes from /proc or from Mach, and a thread's page faults come only from /proc.
#define RESIDENT_UNKNOWN INT64_C(-1)

// It takes a few microseconds.
int64_t resident_bytes(void);

typedef struct {
  int64_t faults;     // of all threads
  int64_t peak_bytes; // the highest RSS so far, which may date from before an exec
} resident_usage;

// This is a single system call, so it is the cheap way to learn that RSS cannot have grown.
resident_usage resident_usage_now(void);
// Returns a thread's page faults so far. `thread_id` is the kernel's id for it.
// `*is_runnable` says whether the thread is on a core or waits for one.
int64_t resident_faults_of(long thread_id, bool *is_runnable);
