#include "attach/listener.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#ifdef HAVE_PRCTL
#include <sys/prctl.h>
#endif

#include "attach/descriptor.h"
#include "attach/responder.h"
#include "flight/stuck_dump.h"
#include "platform/clock.h"
#include "platform/native_thread.h"
#include "platform/wakeup.h"

// docs/attach.md states these limits.
enum { MAX_CLIENTS = 8, MAX_REQUEST_BYTES = 1024, MAX_TEXT_BYTES = 128 };
#define ACCEPT_GAP_NS (20 * MILLISECOND_NS)
#define FLUSH_GAP_NS (100 * MILLISECOND_NS)
#define PATIENCE_NS (10 * SECOND_NS) // the timeout for a client that sends nothing, or reads nothing

// Hurrying (threads/gvl_yield.h) shortens the time slices of the program's threads, so a flush first waits this long
// for the responder to get the GVL normally.
#define FLUSH_DELAY_NS (1500 * MILLISECOND_NS)
#define RETRY_GAP_NS (50 * MILLISECOND_NS)
// The gap between requests during the first second of hurrying. After that, the GVL is most likely stuck.
#define HURRY_GAP_NS (2 * MILLISECOND_NS)
// A thread dump that has waited this long for the GVL is taken without it.
#define STUCK_NS SECOND_NS

typedef enum { CLIENT_NONE, CLIENT_TALKING, CLIENT_ASKING, CLIENT_TAKEN } client_state;

typedef struct {
  client_state state;
  listener_step step; // what it asks of the responder
  descriptor socket;
  wakeup answered;
  char *answer; // from malloc; NULL if that failed
  size_t answer_size;
  bool in_session; // whether the responder expects more questions
  char request[MAX_REQUEST_BYTES + 1];
} client;

// This lock guards everything below, except the fields that only a client's thread uses while it is CLIENT_TALKING. It
// is held across fork, so that the child knows every socket. Never call into the VM while holding it: Ruby 4.0 can fork
// while it holds its scheduler's lock, and the two threads would deadlock.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_open;
static descriptor listening;
static descriptor anchor;
static char about_process[MAX_TEXT_BYTES];
static client clients[MAX_CLIENTS];

static void pause_until(int64_t deadline_ns) {
  for (int64_t left_ns; (left_ns = deadline_ns - clock_wall_ns()) > 0;) {
    nanosleep(&(struct timespec){.tv_sec = left_ns / SECOND_NS, .tv_nsec = left_ns % SECOND_NS}, NULL);
  }
}

static int spawn(void *(*run)(void *), void *argument) {
  pthread_t thread;
  int error = native_thread_start(&thread, run, argument);
  return error ? error : pthread_detach(thread);
}

// It never blocks, because these short messages come before any that could fill the socket's buffer.
static void say(const descriptor *socket, const char *kind, const char *text) {
  char message[3 * MAX_TEXT_BYTES];
  int size = snprintf(message, sizeof message, "%s %zu\n%s", kind, strlen(text), text);
  descriptor_write(socket, message, (size_t)size, 0);
}

// Runs on a client's thread.
static bool read_request(client *self) {
  int64_t deadline_ns = clock_wall_ns() + PATIENCE_NS;
  for (int size = 0; size <= MAX_REQUEST_BYTES; size++) {
    int byte = descriptor_read_byte(&self->socket, deadline_ns);
    if (byte <= 0) return false;
    self->request[size] = (char)(byte == '\n' ? 0 : byte);
    if (byte == '\n') return true;
  }
  say(&self->socket, "error", "takes no request that long");
  return false;
}

// Runs on a client's thread, with the lock. A client that gives up on a stuck process must not keep its slot.
static bool has_left_before_start(const client *self) {
  return self->state == CLIENT_ASKING && !self->in_session && descriptor_await(&self->socket, 0, 0);
}

// Runs on a client's thread. Returns whether a thread dump was sent to the client.
static bool send_stuck_dump(const client *self) {
  buffer pprof = {0};
  char header[32];
  int64_t deadline_ns = clock_wall_ns() + PATIENCE_NS;
  bool sent = stuck_dump_take(&pprof) &&
              descriptor_write(&self->socket, header, snprintf(header, sizeof header, "stuck %zu\n", pprof.length),
                               deadline_ns) &&
              descriptor_write(&self->socket, (char *)pprof.bytes, pprof.length, deadline_ns);
  buffer_clear(&pprof);
  return sent;
}

// Runs on a client's thread. Returns whether the responder has answered.
static bool ask(client *self, listener_step step) {
  int64_t hurry_from_ns = clock_wall_ns() + (step == LISTENER_FLUSH ? FLUSH_DELAY_NS : 0);
  bool may_dump = step == LISTENER_START && strncmp(self->request, "snapshot", strlen("snapshot")) == 0;
  pthread_mutex_lock(&lock);
  self->step = step;
  self->state = CLIENT_ASKING;
  while (is_open && self->state != CLIENT_TALKING && !has_left_before_start(self)) {
    int64_t now_ns = clock_wall_ns();
    // More input during a flush means that the client wants to stop.
    if (now_ns < hurry_from_ns && descriptor_await(&self->socket, POLLIN, 0)) hurry_from_ns = now_ns;
    bool hurrying = now_ns >= hurry_from_ns;
    pthread_mutex_unlock(&lock);
    if (may_dump && now_ns - hurry_from_ns >= STUCK_NS) may_dump = !send_stuck_dump(self);
    responder_wake(hurrying);
    bool soon = hurrying && now_ns - hurry_from_ns < SECOND_NS;
    wakeup_wait(&self->answered, now_ns + (soon ? HURRY_GAP_NS : RETRY_GAP_NS));
    pthread_mutex_lock(&lock);
  }
  bool answered = self->state == CLIENT_TALKING;
  self->state = CLIENT_TALKING;
  pthread_mutex_unlock(&lock);
  return answered;
}

// Runs on a client's thread. Returns whether the client has been sent the answer.
static bool relay(client *self, listener_step step) {
  if (!ask(self, step)) return false;
  int64_t deadline_ns = clock_wall_ns() + PATIENCE_NS;
  bool sent = self->answer && descriptor_write(&self->socket, self->answer, self->answer_size, deadline_ns);
  free(self->answer);
  // After a partial message, the client could not parse anything that follows.
  if (!sent) descriptor_shut_down(&self->socket, SHUT_RDWR);
  return sent;
}

// Runs on a client's thread.
static listener_step await_step(const client *self) {
  int64_t from_ns = clock_wall_ns();
  if (descriptor_read_byte(&self->socket, from_ns + PATIENCE_NS) < 0) {
    return clock_wall_ns() - from_ns < PATIENCE_NS ? LISTENER_STOP : LISTENER_TIME_OUT;
  }
  pause_until(from_ns + FLUSH_GAP_NS);
  return LISTENER_FLUSH;
}

static void *serve(void *argument) {
  client *self = argument;
  bool heard = read_request(self) && relay(self, LISTENER_START);
  while (heard && self->in_session) heard = relay(self, await_step(self));
  if (self->in_session) relay(self, LISTENER_STOP);

  pthread_mutex_lock(&lock);
  descriptor_close(&self->socket);
  self->state = CLIENT_NONE;
  pthread_mutex_unlock(&lock);
  return NULL;
}

// Runs on the accepting thread, with the lock. Returns why the client cannot be served, or NULL if it now has a thread.
static const char *admit(descriptor socket) {
  if (!descriptor_peer_is_trusted(&socket)) return "belongs to another user";
  char greeting[2 * MAX_TEXT_BYTES];
  (void)snprintf(greeting, sizeof greeting, "%s %lld", about_process,
                 (long long)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID));
  say(&socket, "hello", greeting);

  for (client *place = clients; place < clients + MAX_CLIENTS; place++) {
    if (place->state != CLIENT_NONE) continue;
    *place = (client){.state = CLIENT_TALKING, .socket = socket};
    wakeup_init(&place->answered);
    if (spawn(serve, place) == 0) return NULL;
    *place = (client){0};
    return "cannot start a thread";
  }
  return "has too many clients";
}

// Runs on the accepting thread. Returns false once the listener is closed.
static bool accept_client(void) {
  pthread_mutex_lock(&lock);
  bool accepting = is_open;
  descriptor socket = accepting ? descriptor_accept(&listening) : (descriptor){0};
  const char *refusal = socket.open ? admit(socket) : NULL;
  if (refusal) {
    say(&socket, "error", refusal);
    descriptor_close(&socket);
  }
  pthread_mutex_unlock(&lock);
  return accepting;
}

static void *accept_clients(void *unused) {
#ifdef HAVE_PRCTL
  prctl(PR_SET_NAME, "profiler socket");
#endif
  while (descriptor_await(&listening, POLLIN, DESCRIPTOR_NO_DEADLINE) && accept_client()) {
    pause_until(clock_wall_ns() + ACCEPT_GAP_NS);
  }
  pthread_mutex_lock(&lock);
  descriptor_close(&listening);
  descriptor_close(&anchor);
  pthread_mutex_unlock(&lock);
  return unused;
}

int listener_open(const char *path, const char *about) {
  pthread_mutex_lock(&lock);
  (void)snprintf(about_process, sizeof about_process, "%s", about);
  listening = descriptor_listen(path);
  int error = listening.open ? spawn(accept_clients, NULL) : errno;
  if (error) descriptor_close(&listening);
  if (!error) anchor = descriptor_anchor(path);
  is_open = !error;
  pthread_mutex_unlock(&lock);
  return error;
}

void listener_close(void) {
  responder_retire();
  pthread_mutex_lock(&lock);
  is_open = false;
  descriptor_shut_down(&listening, SHUT_RDWR);
  for (int at = 0; at < MAX_CLIENTS; at++) descriptor_shut_down(&clients[at].socket, SHUT_RDWR);
  pthread_mutex_unlock(&lock);
}

void listener_stop_clients(void) {
  pthread_mutex_lock(&lock);
  for (int at = 0; at < MAX_CLIENTS; at++) descriptor_shut_down(&clients[at].socket, SHUT_RD);
  pthread_mutex_unlock(&lock);
}

int listener_client_count(void) {
  int count = 0;
  pthread_mutex_lock(&lock);
  for (int at = 0; at < MAX_CLIENTS; at++) count += clients[at].state != CLIENT_NONE;
  pthread_mutex_unlock(&lock);
  return count;
}

bool listener_take(listener_question *question) {
  static int last; // clients take turns
  bool found = false;
  pthread_mutex_lock(&lock);
  for (int tries = 0; tries < MAX_CLIENTS && !found; tries++) {
    last = (last + 1) % MAX_CLIENTS;
    found = clients[last].state == CLIENT_ASKING;
  }
  if (found) {
    clients[last].state = CLIENT_TAKEN;
    *question = (listener_question){.client = last, .step = clients[last].step, .request = clients[last].request};
  }
  pthread_mutex_unlock(&lock);
  return found;
}

void listener_answer(int number, const char *bytes, size_t size, bool last) {
  pthread_mutex_lock(&lock);
  client *asker = &clients[number];
  if (asker->state == CLIENT_TAKEN) {
    asker->answer = malloc(size);
    if (asker->answer) memcpy(asker->answer, bytes, size);
    asker->answer_size = size;
    asker->in_session = !last;
    asker->state = CLIENT_TALKING;
    wakeup_send(&asker->answered);
  }
  pthread_mutex_unlock(&lock);
}

void listener_before_fork(void) { pthread_mutex_lock(&lock); }
void listener_after_fork_in_parent(void) { pthread_mutex_unlock(&lock); }

// The child has none of the listener's threads, and must not keep the parent's sockets open.
void listener_after_fork_in_child(void) {
  is_open = false;
  descriptor_close(&listening);
  descriptor_close(&anchor);
  for (int at = 0; at < MAX_CLIENTS; at++) {
    descriptor_close(&clients[at].socket);
    clients[at].state = CLIENT_NONE;
  }
  responder_forget_parent();
  pthread_mutex_unlock(&lock);
}
