// Wraps a socket's file descriptor, which the program may close without our knowledge, as daemons do, and then reuse
// for a file of its own. We use it only while it still refers to the same socket. Everything here may run anywhere,
// including inside fork.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define DESCRIPTOR_NO_DEADLINE INT64_MAX

// A zeroed struct means that there is no descriptor.
typedef struct {
  bool open;
  int number;
  dev_t device;
  ino_t inode;
} descriptor;

// These return non-blocking sockets that are closed on exec. After a failure `open` is false, and errno says why.
descriptor descriptor_listen(const char *path);
descriptor descriptor_accept(const descriptor *listening);
// Keeps the socket's file open. On Linux a client can then connect through /proc/PID/fd even if that file is deleted.
descriptor descriptor_anchor(const char *path);

// Returns whether the process at the other end runs as our user or as root.
bool descriptor_peer_is_trusted(const descriptor *self);

// Waits for one of poll's events, or for the other end to hang up. Returns false at the deadline, or if the descriptor
// is no longer ours.
bool descriptor_await(const descriptor *self, short events, int64_t deadline_ns);
// Returns one byte, or -1 at the end of the input or at the deadline.
int descriptor_read_byte(const descriptor *self, int64_t deadline_ns);
bool descriptor_write(const descriptor *self, const char *bytes, size_t size, int64_t deadline_ns);

// `how` is that of shutdown(2). It wakes a thread that waits for the socket.
void descriptor_shut_down(const descriptor *self, int how);
void descriptor_close(descriptor *self);
