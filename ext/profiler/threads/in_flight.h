// Lists the requests and background jobs that are running now, in plain memory that a thread without the GVL can read.
// This costs each request a few stores. Writers need the GVL of their own Ractor, and call no Ruby.
#pragma once

#include <stdatomic.h>

#include "platform/vm_layout.h"
#include "store/context.h"

// Requests beyond this limit are still counted when they end, but are not listed while they run.
enum { IN_FLIGHT_LIMIT = 4096, IN_FLIGHT_ENDPOINT_BYTES = 160 };

typedef struct {
  int64_t started_ns; // on the wall clock
  endpoint_owner request;
  vm_thread thread;
  vm_fiber fiber; // NULL if it began before the survey. It may have been freed, if the program abandoned it.
  char endpoint[IN_FLIGHT_ENDPOINT_BYTES];
} in_flight_request;

// `on_begin` is called after a request begins, while `wants_beginnings` is set. `on_end` is called after a watched
// request ends.
extern struct in_flight_listener {
  _Atomic bool wants_beginnings;
  void (*on_begin)(void);
  void (*on_end)(void);
} in_flight_listener;

// Returns false if the trace is not a request, is already listed, or does not fit.
bool in_flight_enter(trace *entered);
void in_flight_leave(trace *left);
void in_flight_rename(const trace *renamed);
// Runs in the child, inside fork. The child serves none of its parent's requests.
void in_flight_forget_parent(void);

// The remaining functions may run anywhere.

// Copies the first request at or after `*slot`, and sets `*slot` to its slot. Returns false if there is none. The
// endpoint is empty if the request has none yet.
bool in_flight_next(int *slot, in_flight_request *copy);
bool in_flight_any(void);
// Returns whether that request is still running. If so, `on_end` will be called when it ends.
bool in_flight_watch(int slot, int64_t started_ns);
// Returns whether the thread has begun a request since the last `in_flight_forget_servers`. Two threads can hash to one
// slot, so it can wrongly return false.
bool in_flight_is_server(vm_thread thread);
void in_flight_forget_servers(void);
// Converts a start time to a time since the epoch. Every call returns the same result, so it also identifies the
// request.
int64_t in_flight_epoch_ns(int64_t started_ns);
