// The socket through which a process is profiled on request. lib/profiler/attach/protocol.rb describes what is said.
//
// One native thread accepts, checks the peer and greets it, so a process answers `profiler ps` even while its GVL is
// stuck. Each client then has a native thread, which does all of its waiting, reading and writing, and keeps it within
// the limits. That thread asks the responder only for what needs Ruby.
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

// Once in a process. `about` goes into each greeting. Gives 0 or an errno.
int listener_open(const char *path, const char *about);
// Drops all clients. After it, no native thread touches the VM.
void listener_close(void);
// Acts as if every client had asked to stop.
void listener_stop_clients(void);
// How many clients have yet to be sent their last answer.
int listener_client_count(void);

// False if there is none. Each question must get its answer.
bool listener_take(listener_question *question);
void listener_answer(int client, const char *bytes, size_t size, bool last);

void listener_before_fork(void);
void listener_after_fork_in_parent(void);
void listener_after_fork_in_child(void);
