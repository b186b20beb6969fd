#define _GNU_SOURCE 1
#include "platform/peek.h"

enum { SMALLEST_PAGE_BYTES = 4096 };

#ifdef HAVE_LINUX_THREAD_CLOCKS

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { KERNEL_SIGNAL_SET_BYTES = 8, NO_SUCH_OPERATION = -1 };

// The kernel copies the signal set in before it looks at the operation, so the call changes nothing, and its error
// tells whether the copy worked.
static bool is_readable(uintptr_t address) {
  int saved_errno = errno;
  bool copied =
      syscall(SYS_rt_sigprocmask, NO_SUCH_OPERATION, address, NULL, KERNEL_SIGNAL_SET_BYTES) != 0 && errno == EINVAL;
  errno = saved_errno;
  return copied;
}

// An emulator or a sandbox may check the arguments in another order.
bool peek_works(void) { return is_readable((uintptr_t)&errno) && !is_readable(SMALLEST_PAGE_BYTES); }

// It may be led to any address, freed ones included.
__attribute__((no_sanitize("address", "thread"))) bool peek(peeker *self, uintptr_t address, uintptr_t *word) {
  uintptr_t page = address / SMALLEST_PAGE_BYTES;
  if (page == 0 || address % sizeof *word != 0) return false;
  if (page != self->readable_page && !is_readable(address)) return false;
  self->readable_page = page;
  *word = *(const uintptr_t *)address;
  return true;
}

#else

bool peek_works(void) { return false; }

bool peek(peeker *self, uintptr_t address, uintptr_t *word) {
  (void)self;
  (void)address;
  *word = 0;
  return false;
}

#endif

bool peek_stack_has_room(void) {
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  uintptr_t word = 0;
  for (uintptr_t page = 1; page <= 4; page++) {
    if (!peek(&(peeker){0}, here - (page * SMALLEST_PAGE_BYTES), &word)) return false;
  }
  return true;
}
