// Deletes the oldest files of Exporters::Directory, and releases the GVL only once to do so. A cluster writes tens of
// thousands of files a day. Ruby's own calls release the GVL for every entry, and each release costs a time slice if
// another thread is busy.
// Defines Native.prune(path, newest, recent_from, max_files, max_recent_files, max_bytes). It returns the number of
// files that are left, and raises SystemCallError for the first failure.
#include "bindings/bindings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ruby/thread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

enum { NAME_BYTES = 56 };

typedef struct {
  char name[NAME_BYTES];
  uint64_t bytes;
} profile_file;

typedef struct {
  const char *path;
  const char *newest;      // the name of the file that was just written, which always stays
  const char *recent_from; // names from this one on count against `max_recent_files`, and older ones `max_files`
  uint64_t max_files;
  uint64_t max_recent_files;
  uint64_t max_bytes;
  uint64_t files; // kept so far
  uint64_t bytes; // of those, and of every newer file
  int error;      // the first errno, or 0
} pruning;

// Our files have names like profiler-20260102T030405.000006Z-4321.pb.gz.
static bool is_own_name(const char *name) {
  if (strlen(name) >= NAME_BYTES) return false;
  for (const char *form = "profiler-########T######.######Z-#"; *form; form++, name++) {
    if (*form == '#' ? *name < '0' || *name > '9' : *name != *form) return false;
  }
  return strcmp(name + strspn(name, "0123456789"), ".pb.gz") == 0;
}

// This and the next three functions run without the GVL. Returns an errno, or 0.
static int list(pruning *job, DIR *directory, buffer *older) {
  for (;;) {
    errno = 0;
    const struct dirent *entry = readdir(directory);
    if (entry == NULL) return errno;
    struct stat status;
    if (!is_own_name(entry->d_name) || fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
      continue;
    profile_file file = {.bytes = (uint64_t)status.st_size};
    memcpy(file.name, entry->d_name, strlen(entry->d_name));
    if (strcmp(file.name, job->newest) == 0) {
      job->bytes = file.bytes;
    } else if (!buffer_append(older, &file, sizeof file)) {
      return ENOMEM;
    }
  }
}

static int newest_first(const void *left, const void *right) {
  return strcmp(((const profile_file *)right)->name, ((const profile_file *)left)->name);
}

static void delete_oldest(pruning *job, DIR *directory, profile_file *files, size_t count) {
  if (count > 0) qsort(files, count, sizeof *files, newest_first);
  for (const profile_file *file = files; count > 0; file++, count--) {
    job->bytes += file->bytes;
    uint64_t max_files = strcmp(file->name, job->recent_from) >= 0 ? job->max_recent_files : job->max_files;
    if (job->files < max_files && job->bytes <= job->max_bytes) {
      job->files++;
    } else if (unlinkat(dirfd(directory), file->name, 0) != 0 && errno != ENOENT && job->error == 0) {
      job->error = errno; // ENOENT means that another process deleted it first
    }
  }
}

static void *prune_without_gvl(void *data) {
  pruning *job = data;
  DIR *directory = opendir(job->path);
  buffer older = {0};
  job->error = directory ? list(job, directory, &older) : errno;
  if (!directory) return NULL;
  if (job->error == 0) delete_oldest(job, directory, (profile_file *)older.bytes, older.length / sizeof(profile_file));
  buffer_clear(&older);
  closedir(directory);
  return NULL;
}

static uint64_t limit_of(VALUE number) { return RB_FIXNUM_P(number) ? NUM2ULL(number) : UINT64_MAX; }

// The Strings are on the machine stack, which pins them while the GVL is released.
static VALUE prune(RB_UNUSED_VAR(VALUE self), VALUE path, VALUE newest, VALUE recent_from, VALUE max_files,
                   VALUE max_recent_files, VALUE max_bytes) {
  path = rb_get_path(path);
  pruning job = {.path = StringValueCStr(path),
                 .newest = StringValueCStr(newest),
                 .recent_from = StringValueCStr(recent_from),
                 .max_files = limit_of(max_files),
                 .max_recent_files = limit_of(max_recent_files),
                 .max_bytes = limit_of(max_bytes),
                 .files = 1};
  rb_thread_call_without_gvl(prune_without_gvl, &job, NULL, NULL);
  RB_GC_GUARD(newest);
  RB_GC_GUARD(recent_from);
  if (job.error != 0) rb_syserr_fail_str(job.error, path);
  return ULL2NUM(job.files);
}

void pruning_define(VALUE native) { rb_define_singleton_method(native, "prune", prune, 6); }
