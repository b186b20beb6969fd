#include "platform/resident.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "platform/darwin.h"

#ifdef __APPLE__
enum { MAXRSS_UNIT_BYTES = 1 };
#else
enum { MAXRSS_UNIT_BYTES = 1024 };
#endif

// Only the first few fields of a file are needed.
enum { TEXT_BYTES = 192, PATH_BYTES = 48 };
// These fields of /proc's `stat` file are counted from the end of the thread's name.
enum { MINOR_FAULTS_FIELD = 8, MAJOR_FAULTS_FIELD = 10 };

// Leaves `text` empty on failure.
static void read_file(const char *path, char text[TEXT_BYTES]) {
  int saved_errno = errno;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, TEXT_BYTES - 1);
  if (file >= 0) close(file);
  text[length > 0 ? length : 0] = '\0';
  errno = saved_errno;
}

// Returns the number that follows `spaces` spaces. `text` may be NULL.
static int64_t field(const char *text, int spaces) {
  for (; text && spaces > 0; spaces--) {
    text = strchr(text, ' ');
    if (text) text++;
  }
  if (!text) return RESIDENT_UNKNOWN;
  int64_t number = 0;
  for (; *text >= '0' && *text <= '9'; text++) number = (10 * number) + (*text - '0');
  return number;
}

int64_t resident_bytes(void) {
  int64_t bytes = darwin_resident_bytes();
  if (bytes > 0) return bytes;

  // The file reads "size resident shared ...", in pages.
  char text[TEXT_BYTES];
  read_file("/proc/self/statm", text);
  int64_t pages = field(text, 1);
  return pages > 0 ? pages * getpagesize() : RESIDENT_UNKNOWN;
}

resident_usage resident_usage_now(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  return (resident_usage){.faults = usage.ru_minflt + usage.ru_majflt,
                          .peak_bytes = (int64_t)usage.ru_maxrss * MAXRSS_UNIT_BYTES};
}

// The file reads "1234 (name) R ...", where the name can hold any character.
int64_t resident_faults_of(long thread_id, bool *is_runnable) {
  static const char before[] = "/proc/self/task/";
  static const char after[] = "/stat";
  char path[PATH_BYTES];
  char *start = memcpy(path + sizeof path - sizeof after, after, sizeof after);
  for (long rest = thread_id; rest > 0; rest /= 10) *--start = (char)('0' + (rest % 10));
  start = memcpy(start - (sizeof before - 1), before, sizeof before - 1);

  char text[TEXT_BYTES];
  read_file(start, text);
  const char *name_end = strrchr(text, ')');
  *is_runnable = name_end && strncmp(name_end, ") R", 3) == 0;
  int64_t major = field(name_end, MAJOR_FAULTS_FIELD);
  return major == RESIDENT_UNKNOWN ? RESIDENT_UNKNOWN : major + field(name_end, MINOR_FAULTS_FIELD);
}
