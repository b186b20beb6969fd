// The process's resident set size (RSS), and the page faults that add to it, as the kernel counts them.
// Every function here may run anywhere, a signal handler included. None allocates, holds a file open or changes errno.
#pragma once

#include <stdint.h>

// What a failed read gives. RSS is known from /proc or from Mach, and a thread's page faults only from /proc.
#define RESIDENT_UNKNOWN INT64_C(-1)

// It takes a few microseconds.
int64_t resident_bytes(void);

typedef struct {
  int64_t faults;     // of all threads
  int64_t peak_bytes; // the highest RSS so far, which may date from before an exec
} resident_usage;

// One system call, so it is the cheap way to learn that RSS cannot have grown.
resident_usage resident_usage_now(void);
// `thread_id` is the kernel's.
int64_t resident_faults_of(long thread_id);
