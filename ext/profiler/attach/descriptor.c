#include "attach/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#ifdef __sun
#include <ucred.h>
#endif

#include "platform/clock.h"

enum { BACKLOG = 64 };

#ifdef SOCK_CLOEXEC
static int new_socket(void) { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }
static int accept_socket(int listening) { return accept4(listening, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK); }
#else
static int with_flags(int number) {
  if (number < 0) return number;
  fcntl(number, F_SETFD, FD_CLOEXEC);
  fcntl(number, F_SETFL, O_NONBLOCK);
  return number;
}
static int new_socket(void) { return with_flags(socket(AF_UNIX, SOCK_STREAM, 0)); }
static int accept_socket(int listening) { return with_flags(accept(listening, NULL, NULL)); }
#endif

static descriptor identify(int number) {
  struct stat status;
  if (number < 0 || fstat(number, &status) != 0) return (descriptor){0};
  return (descriptor){.open = true, .number = number, .device = status.st_dev, .inode = status.st_ino};
}

static bool is_ours(const descriptor *self) {
  if (!self->open) return false;
  descriptor now = identify(self->number);
  return now.open && now.device == self->device && now.inode == self->inode;
}

descriptor descriptor_listen(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t size = strlen(path) + 1;
  if (size > sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return (descriptor){0};
  }
  memcpy(address.sun_path, path, size);
  descriptor made = identify(new_socket());
  if (!made.open) return made;
  if (bind(made.number, (struct sockaddr *)&address, sizeof address) != 0 || listen(made.number, BACKLOG) != 0) {
    int cause = errno;
    descriptor_close(&made);
    errno = cause;
  }
  return made;
}

descriptor descriptor_accept(const descriptor *listening) { return identify(accept_socket(listening->number)); }

descriptor descriptor_anchor(const char *path) {
#ifdef O_PATH
  return identify(open(path, O_PATH | O_CLOEXEC | O_NOFOLLOW));
#else
  (void)path;
  return (descriptor){0};
#endif
}

static bool read_peer_uid(int number, uid_t *uid) {
#if defined(__linux__)
  struct ucred peer = {0};
  socklen_t size = sizeof peer;
  if (getsockopt(number, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  *uid = peer.uid;
  return true;
#elif defined(__sun)
  ucred_t *peer = NULL;
  if (getpeerucred(number, &peer) != 0) return false;
  *uid = ucred_geteuid(peer);
  ucred_free(peer);
  return true;
#else
  gid_t group;
  return getpeereid(number, uid, &group) == 0;
#endif
}

bool descriptor_peer_is_trusted(const descriptor *self) {
  uid_t uid;
  return read_peer_uid(self->number, &uid) && (uid == 0 || uid == geteuid());
}

static int milliseconds_until(int64_t deadline_ns) {
  if (deadline_ns == DESCRIPTOR_NO_DEADLINE) return -1;
  return (int)((max_ns(0, deadline_ns - clock_wall_ns()) + MILLISECOND_NS - 1) / MILLISECOND_NS);
}

bool descriptor_await(const descriptor *self, short events, int64_t deadline_ns) {
  struct pollfd watched = {.fd = self->number, .events = events};
  while (is_ours(self)) {
    int ready = poll(&watched, 1, milliseconds_until(deadline_ns));
    if (ready >= 0 || errno != EINTR) return ready > 0 && is_ours(self);
  }
  return false;
}

int descriptor_read_byte(const descriptor *self, int64_t deadline_ns) {
  unsigned char byte = 0;
  return descriptor_await(self, POLLIN, deadline_ns) && recv(self->number, &byte, 1, 0) == 1 ? byte : -1;
}

bool descriptor_write(const descriptor *self, const char *bytes, size_t size, int64_t deadline_ns) {
  for (size_t done = 0; done < size;) {
    if (!descriptor_await(self, POLLOUT, deadline_ns)) return false;
    ssize_t sent = send(self->number, bytes + done, size - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return false;
    if (sent > 0) done += (size_t)sent;
  }
  return true;
}

void descriptor_shut_down(const descriptor *self, int how) {
  if (is_ours(self)) shutdown(self->number, how);
}

void descriptor_close(descriptor *self) {
  if (is_ours(self)) close(self->number);
  self->open = false;
}
