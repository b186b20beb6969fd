// Finds the flight records that a worker should take, and releases the GVL only once to do so. Ruby's own calls release
// it several times for each record, and each release costs a time slice if another thread is busy.
// Defines Native.dead_records(folder, prefix, forgotten_before). It returns the names of the unlocked records that
// start with `prefix`, or were last written before that Unix time. A folder that cannot be read has none.
#include "bindings/bindings.h"

#include <dirent.h>
#include <fcntl.h>
#include <ruby/thread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

typedef struct {
  const char *folder;
  const char *prefix;
  time_t forgotten_before;
  buffer names; // each ends in a NUL
} search;

// This and the next two functions run without the GVL.
static bool is_wanted(const search *job, int folder, const char *name) {
  const char *extension = strrchr(name, '.');
  struct stat status;
  if (!extension || strcmp(extension, ".record") != 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
    return false;
  return S_ISREG(status.st_mode) &&
         (strncmp(name, job->prefix, strlen(job->prefix)) == 0 || status.st_mtime < job->forgotten_before);
}

static bool is_unlocked(int folder, const char *name) {
  int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return false;
  bool is_free = flock(file, LOCK_SH | LOCK_NB) == 0;
  if (is_free) flock(file, LOCK_UN); // closing is not enough if the program has just forked
  close(file);
  return is_free;
}

static void *search_without_gvl(void *data) {
  search *job = data;
  DIR *folder = opendir(job->folder);
  if (!folder) return NULL;
  for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
    if (is_wanted(job, dirfd(folder), entry->d_name) && is_unlocked(dirfd(folder), entry->d_name))
      buffer_append(&job->names, entry->d_name, strlen(entry->d_name) + 1);
  }
  closedir(folder);
  return NULL;
}

static VALUE list_names(VALUE data) {
  search *job = (search *)data;
  rb_thread_call_without_gvl(search_without_gvl, job, NULL, NULL);
  VALUE names = rb_ary_new();
  const char *all = (const char *)job->names.bytes;
  for (size_t at = 0; at < job->names.length; at += strlen(all + at) + 1) rb_ary_push(names, rb_str_new_cstr(all + at));
  return names;
}

static VALUE free_names(VALUE data) {
  buffer_clear(&((search *)data)->names);
  return Qnil;
}

// The Strings are on the machine stack, which pins them while the GVL is released.
static VALUE dead_records(RB_UNUSED_VAR(VALUE self), VALUE folder, VALUE prefix, VALUE forgotten_before) {
  search job = {.folder = StringValueCStr(folder),
                .prefix = StringValueCStr(prefix),
                .forgotten_before = (time_t)NUM2LL(forgotten_before)};
  VALUE names = rb_ensure(list_names, (VALUE)&job, free_names, (VALUE)&job);
  RB_GC_GUARD(folder);
  RB_GC_GUARD(prefix);
  return names;
}

void record_search_define(VALUE native) { rb_define_singleton_method(native, "dead_records", dead_records, 3); }
