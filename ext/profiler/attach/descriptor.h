// A socket's descriptor that the program may close behind our back, as daemons do, and then reuse for a file of its
// own. It is used only while it still refers to the same socket. Everything here may run anywhere, inside fork too.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define DESCRIPTOR_NO_DEADLINE INT64_MAX

// All zeros stands for none.
typedef struct {
  bool open;
  int number;
  dev_t device;
  ino_t inode;
} descriptor;

// These give sockets that do not block and are closed at exec. After a failure `open` is false, and errno says why.
descriptor descriptor_listen(const char *path);
descriptor descriptor_accept(const descriptor *listening);
// Holds on to a socket's file. On Linux a client can connect through /proc/PID/fd even once that file is deleted.
descriptor descriptor_anchor(const char *path);

// Whether the process at the other end runs as our user or as root.
bool descriptor_peer_is_trusted(const descriptor *self);

// Waits for one of poll's events, or for the other end to go. False at the deadline, or if the socket is not ours.
bool descriptor_await(const descriptor *self, short events, int64_t deadline_ns);
// One byte, or -1 at the end of the input or the deadline.
int descriptor_read_byte(const descriptor *self, int64_t deadline_ns);
bool descriptor_write(const descriptor *self, const char *bytes, size_t size, int64_t deadline_ns);

// `how` is that of shutdown(2). It wakes a thread that waits for the socket.
void descriptor_shut_down(const descriptor *self, int how);
void descriptor_close(descriptor *self);
