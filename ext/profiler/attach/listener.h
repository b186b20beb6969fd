// Serves the socket through which a process is profiled on request. lib/profiler/attach/protocol.rb lists the messages.
//
// One native thread accepts connections, checks each peer and greets it, so a process answers `profiler ps` even while
// its GVL is stuck. Each client then gets a native thread, which does all of its waiting, reading and writing, and
// enforces the limits. That thread asks the responder (attach/responder.h) only for work that needs Ruby.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { LISTENER_START, LISTENER_FLUSH, LISTENER_STOP, LISTENER_TIME_OUT } listener_step;

typedef struct {
  int client; // its number, which is reused after the last answer
  listener_step step;
  const char *request; // the client's first line; valid until the answer
} listener_question;

// These need the GVL, and call no Ruby.

// Call it once in each process. `about` goes into each greeting. Returns 0 or an errno.
int listener_open(const char *path, const char *about);
// Disconnects all clients. Afterwards, none of the listener's threads touches the VM.
void listener_close(void);
// Acts as if every client had asked to stop.
void listener_stop_clients(void);
// Returns how many clients have yet to be sent their last answer.
int listener_client_count(void);

// Takes the next question for the responder, or returns false if there is none. Each question must be answered.
bool listener_take(listener_question *question);
void listener_answer(int client, const char *bytes, size_t size, bool last);

void listener_before_fork(void);
void listener_after_fork_in_parent(void);
void listener_after_fork_in_child(void);
