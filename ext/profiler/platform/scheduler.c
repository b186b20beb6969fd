#include "platform/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "platform/darwin.h"

// Only the first few fields of a file are needed.
enum { TEXT_BYTES = 64 };

// Leaves `text` empty on failure. It preserves errno, since a GVL hook can run between a system call and its check.
static void read_file(cpu_handle thread, const char *name, char text[TEXT_BYTES]) {
  int saved_errno = errno;
  long id = cpu_handle_thread_id(thread);
  (void)snprintf(text, TEXT_BYTES, "/proc/self/task/%ld/%s", id, name);
  int file = id > 0 ? open(text, O_RDONLY | O_CLOEXEC) : -1;
  ssize_t length = file < 0 ? 0 : read(file, text, TEXT_BYTES - 1);
  if (file >= 0) close(file);
  text[length > 0 ? length : 0] = '\0';
  errno = saved_errno;
}

scheduler_state scheduler_state_of(cpu_handle thread) {
  darwin_thread counted = darwin_thread_of(thread);
  if (counted.cpu_ns != CPU_UNKNOWN) return counted.is_runnable ? SCHEDULER_RUNNABLE : SCHEDULER_ASLEEP;

  // The file reads "1234 (name) R ...", where the name can hold any character.
  char text[TEXT_BYTES];
  read_file(thread, "stat", text);
  const char *name_end = strrchr(text, ')');
  if (!name_end || name_end[1] != ' ') return SCHEDULER_UNKNOWN;
  return name_end[2] == 'R' ? SCHEDULER_RUNNABLE : SCHEDULER_ASLEEP;
}

// The file holds the time on a core, the time in the run queue, and the number of time slices.
int64_t scheduler_run_delay_ns(cpu_handle thread) {
  char text[TEXT_BYTES];
  read_file(thread, "schedstat", text);
  const char *second = strchr(text, ' ');
  return second ? strtoll(second, NULL, 10) : CPU_UNKNOWN;
}
