#include "platform/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#ifdef HAVE_PRCTL
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#endif

enum { SMALLEST_PAGE_BYTES = 4096 };

// This needs only POSIX. The pipe is not kept open, because a program may close descriptors that it did not open.
static bool copy_through_pipe(uintptr_t address, void *copy, size_t bytes) {
  int ends[2];
#ifdef HAVE_PIPE2
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
#else
  if (pipe(ends) != 0) return false;
#endif
#ifdef HAVE_PRCTL
  ssize_t written = syscall(SYS_write, ends[1], address, bytes); // a sanitizer would check the buffer of `write`
#else
  ssize_t written = write(ends[1], (const void *)address, bytes);
#endif
  bool copied = written == (ssize_t)bytes && read(ends[0], copy, bytes) == written;
  close(ends[0]);
  close(ends[1]);
  return copied;
}

#ifdef HAVE_PRCTL

static bool has_direct_copy;

static bool copy_directly(uintptr_t address, void *copy, size_t bytes) {
  struct iovec to = {copy, bytes};
  struct iovec from = {(void *)address, bytes};
  return syscall(SYS_process_vm_readv, getpid(), &to, 1UL, &from, 1UL, 0UL) == (long)bytes;
}

// process_vm_readv is meant for debuggers, and a seccomp filter may kill a process that calls it.
void peek_init(void) {
  int copy = 0;
  has_direct_copy = prctl(PR_GET_SECCOMP) == 0 && copy_directly((uintptr_t)&errno, &copy, sizeof copy);
}

static bool copy_from(uintptr_t address, void *copy, size_t bytes) {
  return (has_direct_copy ? copy_directly : copy_through_pipe)(address, copy, bytes);
}

// The kernel reads the signal set before it validates the operation. So this cheap call changes nothing, and its errno
// tells whether the address was readable.
static bool is_readable(uintptr_t address) {
  enum { KERNEL_SIGNAL_SET_BYTES = 8, NO_SUCH_OPERATION = -1 };
  return syscall(SYS_rt_sigprocmask, NO_SUCH_OPERATION, address, NULL, KERNEL_SIGNAL_SET_BYTES) != 0 && errno == EINVAL;
}

#else

void peek_init(void) {}
static bool copy_from(uintptr_t address, void *copy, size_t bytes) { return copy_through_pipe(address, copy, bytes); }
static bool is_readable(uintptr_t address) { return copy_from(address, &(char){0}, 1); }

#endif

bool peek(uintptr_t address, void *copy, size_t bytes) {
  if (address < SMALLEST_PAGE_BYTES || address % sizeof address != 0) return false;
  int saved_errno = errno;
  bool copied = copy_from(address, copy, bytes);
  errno = saved_errno;
  return copied;
}

uintptr_t peek_word(uintptr_t base, int index) {
  uintptr_t word = 0;
  return peek(base + (index * sizeof word), &word, sizeof word) ? word : 0;
}

bool peek_works(void) {
  uintptr_t word = (uintptr_t)&word;
  return peek_word(word, 0) == word && !peek(SMALLEST_PAGE_BYTES, &word, sizeof word);
}

bool peek_buffered(peeker *self, uintptr_t address, uintptr_t *word) {
  uintptr_t start = address - (address % sizeof self->words);
  if (start == 0 || address % sizeof *word != 0) return false;
  if (start != self->start) self->start = peek(start, self->words, sizeof self->words) ? start : 0;
  if (self->start) *word = self->words[(address - start) / sizeof *word];
  return self->start != 0;
}

bool peek_stack_has_room(void) {
  int saved_errno = errno;
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  bool has_room = true;
  for (uintptr_t page = 1; page <= 4 && has_room; page++) has_room = is_readable(here - (page * SMALLEST_PAGE_BYTES));
  errno = saved_errno;
  return has_room;
}
