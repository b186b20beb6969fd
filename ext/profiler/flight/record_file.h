// The file that outlives the process. docs/formats.md describes it, and lib/profiler/flight/record.rb reads it.
//
// It is written with pwrite and not through a mapping, which would raise SIGBUS on a full disk or after a truncation.
// Its lock says that the process lives. A mapping that is never touched holds that lock, so no descriptor stays open
// for the program to close or to inherit. Nothing here calls Ruby, and any of it can block.
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { RECORD_REQUEST_LIMIT = 64, RECORD_BODY_LIMIT_BYTES = (128 * 1024) - 4 };

// The part that changes between two bodies. Times are since the epoch.
typedef struct {
  int64_t alive_ns;
  int64_t saved_ns;                      // the end of the last window
  int64_t is_idle;                       // `alive_ns` will not be renewed until the process does something
  int64_t running[RECORD_REQUEST_LIMIT]; // the starts of the body's requests that have not ended; the rest is 0
} record_status;

typedef struct {
  char folder[1024]; // made if need be, for this user alone
  char name[128];
  void *mapping; // NULL while there is no file
  dev_t device;
  ino_t inode;
  int next_slot;
  _Atomic bool is_cancelled; // set by any thread; a file that is being created is then discarded, with ECANCELED
} record_file;

// Makes the file if it is not there, and then needs a body. `body` may be NULL otherwise. Returns an errno, or 0.
int record_file_write(record_file *self, const record_status *status, const void *body, size_t size);
// With its folder, if that is then empty.
void record_file_remove(record_file *self);
// Deletes the file by name, and cancels its creation. This alone may run while another thread writes the file.
void record_file_cancel(record_file *self);
// Inside fork. The child must not keep its parent's lock.
void record_file_let_go(record_file *self);
