#include "flight/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Bodies alternate between two slots, so that a kill in the middle of a write leaves the previous body intact.
enum { HEADER_BYTES = 4096, SLOT_BYTES = RECORD_BODY_LIMIT_BYTES + 4, FILE_BYTES = HEADER_BYTES + (2 * SLOT_BYTES) };
enum { OPEN_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };
static const char DRAFT_SUFFIX[] = ".draft";
static const char MAGIC[16] = "profiler rec v1\n";

static int write_at(int file, const void *bytes, size_t size, off_t offset) {
  ssize_t written = pwrite(file, bytes, size, offset);
  if (written < 0) return errno;
  return (size_t)written == size ? 0 : ENOSPC;
}

// The status needs only one copy, because a kill cannot interrupt a write within one page.
static int fill(record_file *self, int file, const record_status *status, const void *body, size_t size) {
  int error = write_at(file, status, sizeof *status, sizeof MAGIC);
  if (error || !body) return error;
  off_t slot = HEADER_BYTES + ((off_t)self->next_slot * SLOT_BYTES);
  uint32_t length = (uint32_t)size;
  error = write_at(file, body, size, slot + (off_t)sizeof length);
  if (!error) error = write_at(file, &length, sizeof length, slot);
  if (!error) self->next_slot ^= 1;
  return error;
}

// Returns -1 with errno set unless the folder is private to this user, because it may be in /tmp.
static int open_folder(const record_file *self) {
  int folder = open(self->folder, O_RDONLY | O_DIRECTORY | OPEN_FLAGS);
  struct stat status;
  if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077)))
    return folder;
  close(folder);
  errno = EACCES;
  return -1;
}

// The pointer is cleared first, or a child that is forked in between could unmap memory that has been reused.
void record_file_let_go(record_file *self) {
  void *mapping = self->mapping;
  self->mapping = NULL;
  if (mapping) munmap(mapping, HEADER_BYTES);
}

static int prepare(record_file *self, int file) {
  struct stat status;
  if (flock(file, LOCK_EX | LOCK_NB) != 0 || fstat(file, &status) != 0 || ftruncate(file, FILE_BYTES) != 0)
    return errno;
  void *mapping = mmap(NULL, HEADER_BYTES, PROT_NONE, MAP_SHARED, file, 0);
  if (mapping == MAP_FAILED) return errno;
  self->mapping = mapping;
  self->device = status.st_dev;
  self->inode = status.st_ino;
  return write_at(file, MAGIC, sizeof MAGIC, 0);
}

// Checks that the mapping alone holds the lock. On a file system where it does not, a live process would seem dead.
static int check_lock(int folder, const char *name) {
  int file = openat(folder, name, O_RDONLY | OPEN_FLAGS);
  if (file < 0) return errno;
  int error = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK ? 0 : ENOLCK;
  close(file);
  return error;
}

// The file is written as a draft and then renamed, so that a reader never finds it unlocked or incomplete.
static int create(record_file *self, const record_status *status, const void *body, size_t size) {
  char draft[sizeof self->name + sizeof DRAFT_SUFFIX];
  (void)snprintf(draft, sizeof draft, "%s%s", self->name, DRAFT_SUFFIX);
  int folder = mkdir(self->folder, 0700) == 0 || errno == EEXIST ? open_folder(self) : -1;
  if (folder < 0) return errno;
  int file = openat(folder, draft, O_RDWR | O_CREAT | O_EXCL | OPEN_FLAGS, 0600);
  int error = file < 0 ? errno : prepare(self, file);
  if (!error) error = fill(self, file, status, body, size);
  if (file >= 0) close(file);
  if (!error) error = self->is_cancelled ? ECANCELED : check_lock(folder, draft);
  if (!error && renameat(folder, draft, folder, self->name) != 0) error = errno;
  if (error) {
    unlinkat(folder, draft, 0);
    record_file_let_go(self);
    rmdir(self->folder);
  }
  close(folder);
  return error;
}

static void path_of(const record_file *self, char *path, size_t size) {
  (void)snprintf(path, size, "%s/%s", self->folder, self->name);
}

// Returns -1 with errno set to ENOENT if the file has been removed, replaced or truncated.
static int reopen(const record_file *self) {
  char path[sizeof self->folder + sizeof self->name];
  path_of(self, path, sizeof path);
  int file = open(path, O_WRONLY | OPEN_FLAGS);
  struct stat status;
  if (file < 0 || (fstat(file, &status) == 0 && status.st_dev == self->device && status.st_ino == self->inode &&
                   status.st_size == FILE_BYTES))
    return file;
  close(file);
  errno = ENOENT;
  return -1;
}

int record_file_write(record_file *self, const record_status *status, const void *body, size_t size) {
  int file = self->mapping ? reopen(self) : -1;
  if (file >= 0) {
    int error = fill(self, file, status, body, size);
    close(file);
    return error;
  }
  if (self->mapping && errno != ENOENT) return errno;
  record_file_remove(self);
  if (!body) return ENOENT;
  int error = create(self, status, body, size);
  return error == ENOENT ? create(self, status, body, size) : error; // another process may have removed the folder
}

// The draft is deleted first, so a writer that has missed the flag either fails to rename it or has already done so.
void record_file_cancel(record_file *self) {
  char path[sizeof self->folder + sizeof self->name + sizeof DRAFT_SUFFIX];
  self->is_cancelled = true;
  (void)snprintf(path, sizeof path, "%s/%s%s", self->folder, self->name, DRAFT_SUFFIX);
  unlink(path);
  path_of(self, path, sizeof path);
  unlink(path);
  rmdir(self->folder);
}

void record_file_remove(record_file *self) {
  if (!self->mapping) return;
  char path[sizeof self->folder + sizeof self->name];
  path_of(self, path, sizeof path);
  // A process that can no longer delete its record, as after setuid, keeps the lock for as long as it lives.
  if (unlink(path) != 0 && errno != ENOENT) self->mapping = NULL;
  rmdir(self->folder);
  record_file_let_go(self);
}
