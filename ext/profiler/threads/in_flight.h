// The requests and jobs that are running now, in plain memory that a thread without the GVL can read.
// Keeping the table costs a request a few stores. Writers need the GVL of their own Ractor, and call no Ruby.
#pragma once

#include <stdatomic.h>

#include "platform/vm_layout.h"
#include "store/context.h"

// Further requests are counted when they end, as always, but are not listed while they run.
enum { IN_FLIGHT_LIMIT = 4096, IN_FLIGHT_ENDPOINT_BYTES = 160 };

typedef struct {
  int64_t started_ns; // on the wall clock
  endpoint_owner request;
  vm_thread thread;
  vm_fiber fiber; // NULL if it began before the survey. It may have been freed, if the program abandoned it.
  char endpoint[IN_FLIGHT_ENDPOINT_BYTES];
} in_flight_request;

// Called after a request begins while `wants_beginnings`, and after a watched one ends.
extern struct in_flight_listener {
  _Atomic bool wants_beginnings;
  void (*on_begin)(void);
  void (*on_end)(void);
} in_flight_listener;

// False if the trace is no request, is listed already, or finds no room.
bool in_flight_enter(trace *entered);
void in_flight_leave(trace *left);
void in_flight_rename(const trace *renamed);
// Inside fork. The child serves none of its parent's requests.
void in_flight_forget_parent(void);

// The rest may run anywhere.

// Copies the first request from slot `*slot` on that has an endpoint, and sets `*slot` to its place. False at the end.
bool in_flight_next(int *slot, in_flight_request *copy);
bool in_flight_any(void);
// Whether that request still runs. If so, `on_end` will be called when it ends.
bool in_flight_watch(int slot, int64_t started_ns);
// Whether the thread has begun a request since the last call of `in_flight_forget_servers`. It can miss one.
bool in_flight_is_server(vm_thread thread);
void in_flight_forget_servers(void);
// The same start as a time since the epoch. It is the same at every call, so it also identifies the request.
int64_t in_flight_epoch_ns(int64_t started_ns);
