// The flight record's file. docs/formats.md describes its format, and lib/profiler/flight/record.rb reads it.
//
// It is written with pwrite, because a write to a mapping raises SIGBUS on a full disk or after a truncation. A flock
// lock on it shows that the process is alive. A mapping that is never accessed holds that lock, so no descriptor stays
// open for the program to close or inherit. These functions call no Ruby, and can block on the disk.
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { RECORD_REQUEST_LIMIT = 64, RECORD_BODY_LIMIT_BYTES = (128 * 1024) - 4 };

// A record has a body, which is a pprof, and this status, which is cheap to update alone. Times are since the epoch.
typedef struct {
  int64_t alive_ns;
  int64_t saved_ns;                      // the end of the last window
  int64_t is_idle;                       // if set, `alive_ns` is not updated until there is activity
  int64_t running[RECORD_REQUEST_LIMIT]; // start times of the body's unfinished requests; other entries are 0
} record_status;

typedef struct {
  char folder[1024]; // created if missing, and private to this user
  char name[128];
  void *mapping; // NULL while there is no file
  dev_t device;
  ino_t inode;
  int next_slot;
  _Atomic bool is_cancelled; // any thread can set this to make a creation in progress fail with ECANCELED
} record_file;

// Writes the status, and the body unless it is NULL. A missing file is created, which needs a body. Returns an errno,
// or 0.
int record_file_write(record_file *self, const record_status *status, const void *body, size_t size);
// Deletes the file, and its folder if that is then empty.
void record_file_remove(record_file *self);
// Deletes the file and cancels its creation. This is the only function that is safe while another thread writes.
void record_file_cancel(record_file *self);
// Drops this process's hold on the lock. A child calls this inside fork, or its dead parent would seem alive.
void record_file_let_go(record_file *self);
