// Lists a directory with the GVL given up once. Ruby's own calls give it up for every entry, and beside a busy thread
// each of those waits a time slice: minutes for a thousand files.
// Defines Native.file_sizes(path): "name/size/" for each regular file, in one binary String. Raises SystemCallError.
#include "bindings/bindings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ruby/thread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
  VALUE path;       // a copy, pinned by being on the stack
  const char *name; // the bytes of `path`
  char *text;       // from malloc
  size_t length;    // of `text`
  int error;        // an errno, or 0
} listing;

// Without the GVL. Returns an errno, or 0.
static int print_entries(DIR *directory, FILE *out) {
  for (;;) {
    errno = 0;
    const struct dirent *entry = readdir(directory);
    if (entry == NULL) return errno;
    struct stat status;
    if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (S_ISREG(status.st_mode) && fprintf(out, "%s/%lld/", entry->d_name, (long long)status.st_size) < 0)
      return ENOMEM;
  }
}

static void *list_without_gvl(void *data) {
  listing *job = data;
  DIR *directory = opendir(job->name);
  if (directory == NULL) {
    job->error = errno;
    return NULL;
  }
  FILE *out = open_memstream(&job->text, &job->length);
  job->error = out == NULL ? ENOMEM : print_entries(directory, out);
  if (out != NULL && fclose(out) != 0) job->error = ENOMEM;
  closedir(directory);
  return NULL;
}

// With the GVL, as are the functions below.
static VALUE list(VALUE data) {
  listing *job = (listing *)data;
  rb_thread_call_without_gvl(list_without_gvl, job, NULL, NULL);
  if (job->error != 0) rb_syserr_fail_str(job->error, job->path);
  return rb_str_new(job->text, (long)job->length);
}

static VALUE release(VALUE data) {
  free(((listing *)data)->text);
  return Qnil;
}

static VALUE file_sizes(RB_UNUSED_VAR(VALUE self), VALUE path) {
  listing job = {.path = rb_get_path(path)};
  job.name = StringValueCStr(job.path);
  return rb_ensure(list, (VALUE)&job, release, (VALUE)&job);
}

void file_sizes_define(VALUE native) { rb_define_singleton_method(native, "file_sizes", file_sizes, 1); }
