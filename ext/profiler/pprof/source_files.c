#include "pprof/source_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pprof/document.internal.h"

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

enum {
  FILE_LIMIT_BYTES = 1 << 20,   // a larger file is generated code
  WINDOW_LIMIT_BYTES = 1 << 24, // of all the files that are read for one document
  LINE_DIGEST_MASK = 0xfffff,   // tells a method's lines apart, and is too short to reveal their text
};

typedef struct {
  uint32_t file; // a string id
  uint32_t line;
} place;

typedef struct {
  document *target;
  int64_t unchanged_since_ns;
  size_t room_bytes;
  buffer places;       // sorted
  buffer text;         // of one file
  buffer comment;      // the one being written
  uint8_t *in_library; // by string id
} describer;

static int compare_places(const void *left, const void *right) {
  const place *a = left;
  const place *b = right;
  if (a->file != b->file) return a->file < b->file ? -1 : 1;
  return (a->line > b->line) - (a->line < b->line);
}

static const char *path_of(const describer *self, uint32_t file, size_t *length) {
  return pool_at(&self->target->strings, file, length);
}

static size_t place_count(const describer *self) { return self->places.length / sizeof(place); }

static bool collect_places(describer *self) {
  for (uint32_t id = 1; id <= pool_count(&self->target->locations); id++) {
    size_t count = 0;
    const document_location *location = document_location_at(self->target, id, &count);
    if (location->mapping || count == 0) continue;
    const document_function *function = table_at(&self->target->functions, (uint32_t)location->lines[0].function - 1);
    place found = {function->file, (uint32_t)location->lines[0].line};
    size_t length = 0;
    const char *path = path_of(self, found.file, &length);
    if (length == 0 || length >= PATH_MAX || path[0] != '/' || memchr(path, 0, length)) continue;
    if (!buffer_append(&self->places, &found, sizeof found)) return false;
  }
  if (place_count(self) > 0) qsort(self->places.bytes, place_count(self), sizeof(place), compare_places);
  return place_count(self) > 0;
}

// Returns the index after the last place that is in the same file as the one at `at`.
static size_t end_of_file(const describer *self, size_t at) {
  const place *places = (const place *)self->places.bytes;
  size_t end = at;
  while (end < place_count(self) && places[end].file == places[at].file) end++;
  return end;
}

static void append(describer *self, const char *text) {
  if (!buffer_append(&self->comment, text, strlen(text))) document_fail(self->target, OUT_OF_MEMORY);
}

static void end_comment(describer *self, const char *path) {
  append(self, " ");
  append(self, path);
  document *target = self->target;
  document_add_comment_id(target, document_string(target, (const char *)self->comment.bytes, self->comment.length));
  self->comment.length = 0;
}

static void describe_library(describer *self, const char *kind, const char *directory) {
  size_t prefix = strlen(directory);
  bool is_used = false;
  for (size_t at = 0; at < place_count(self); at = end_of_file(self, at)) {
    uint32_t file = ((const place *)self->places.bytes)[at].file;
    size_t length = 0;
    const char *path = path_of(self, file, &length);
    if (length > prefix && path[prefix] == '/' && memcmp(path, directory, prefix) == 0) {
      self->in_library[file] = 1;
      is_used = true;
    }
  }
  if (!is_used) return;
  append(self, "#profiler ");
  append(self, kind);
  end_comment(self, directory);
}

static bool may_read(const describer *self, const struct stat *status) {
  int64_t changed_ns = ((int64_t)status->st_ctim.tv_sec * 1000000000) + status->st_ctim.tv_nsec;
  return S_ISREG(status->st_mode) && status->st_size <= FILE_LIMIT_BYTES &&
         (size_t)status->st_size <= self->room_bytes && changed_ns <= self->unchanged_since_ns;
}

// The file's type is checked before it is opened, because opening a pipe or a device can have side effects.
static bool read_file(describer *self, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !may_read(self, &status)) return false;
  size_t size = (size_t)status.st_size;
  self->text.length = 0;
  void *room = buffer_reserve(&self->text, size + 1);
  int descriptor = room ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor < 0) return false;
  bool is_whole = read(descriptor, room, size + 1) == (ssize_t)size;
  close(descriptor);
  self->room_bytes -= size;
  self->text.length = size;
  return is_whole;
}

// This is FNV-1a. A line's digest ignores whitespace, so that it does not change when the line is indented.
static uint32_t digest(const uint8_t *bytes, size_t length, bool with_spaces) {
  uint32_t hash = 2166136261U;
  for (size_t at = 0; at < length; at++) {
    if (with_spaces || bytes[at] > ' ') hash = (hash ^ bytes[at]) * 16777619U;
  }
  return hash ^ (hash >> 20U);
}

static void append_digests(describer *self, const place *wanted, const place *end) {
  char word[32];
  (void)snprintf(word, sizeof word, "%08x", digest(self->text.bytes, self->text.length, true));
  append(self, word);
  size_t start = 0;
  for (uint32_t line = 1; start < self->text.length && wanted < end; line++) {
    const uint8_t *text = self->text.bytes + start;
    const uint8_t *line_end = memchr(text, '\n', self->text.length - start);
    size_t length = line_end ? (size_t)(line_end - text) : self->text.length - start;
    start += length + 1;
    while (wanted < end && wanted->line < line) wanted++;
    if (wanted == end || wanted->line != line) continue;
    (void)snprintf(word, sizeof word, ",%u:%05x", line, digest(text, length, false) & LINE_DIGEST_MASK);
    append(self, word);
  }
}

static void describe_file(describer *self, const place *first, const place *end) {
  size_t length = 0;
  const char *bytes = path_of(self, first->file, &length);
  char path[PATH_MAX];
  memcpy(path, bytes, length);
  path[length] = 0;
  append(self, "#profiler file ");
  if (read_file(self, path)) {
    append_digests(self, first, end);
  } else {
    append(self, "-");
  }
  end_comment(self, path);
}

// Ruby resolves the symlinks in a required file's path, but not in a path that is passed to `eval`, so both are tried.
static void describe_libraries(describer *self, const char *libraries, size_t length) {
  for (const char *kind = libraries; kind < libraries + length;) {
    const char *directory = kind + strlen(kind) + 1;
    char resolved[PATH_MAX];
    describe_library(self, kind, directory);
    if (realpath(directory, resolved) && strcmp(resolved, directory) != 0) describe_library(self, kind, resolved);
    kind = directory + strlen(directory) + 1;
  }
}

void source_files_describe(document *target, const char *libraries, size_t length, int64_t unchanged_since_ns) {
  describer self = {.target = target,
                    .unchanged_since_ns = unchanged_since_ns,
                    .room_bytes = WINDOW_LIMIT_BYTES,
                    .in_library = calloc((size_t)pool_count(&target->strings) + 1, 1)};
  if (self.in_library && collect_places(&self)) {
    describe_libraries(&self, libraries, length);
    const place *places = (const place *)self.places.bytes;
    for (size_t at = 0; at < place_count(&self); at = end_of_file(&self, at)) {
      if (!self.in_library[places[at].file]) describe_file(&self, places + at, places + end_of_file(&self, at));
    }
  }
  free(self.in_library);
  buffer_clear(&self.places);
  buffer_clear(&self.text);
  buffer_clear(&self.comment);
}
