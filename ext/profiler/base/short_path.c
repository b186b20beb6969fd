#include "base/short_path.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool has_at(const char *path, size_t length, size_t at, const char *folder) {
  return length - at > strlen(folder) && memcmp(path + at, folder, strlen(folder)) == 0;
}

// The standard library is in "lib/ruby/3.4.0/", and Debian's packages in "lib/ruby/vendor_ruby/".
static size_t after_library_root(const char *path, size_t length, size_t at) {
  if (!has_at(path, length, at, "ruby/")) return at;
  size_t start = at + strlen("ruby/");
  const char *slash = memchr(path + start, '/', length - start);
  bool is_root = slash && (isdigit((unsigned char)path[start]) || has_at(path, length, start, "vendor_ruby/"));
  return is_root ? (size_t)(slash + 1 - path) : length;
}

size_t short_path_start(const char *path, size_t length) {
  size_t name = length;
  while (name > 0 && path[name - 1] != '/') name--;
  size_t shortest = name;
  for (size_t at = name; at-- > 0;) {
    if (at > 0 && path[at - 1] != '/') continue;
    if (has_at(path, length, at, "lib/")) {
      size_t start = after_library_root(path, length, at + strlen("lib/"));
      return start < shortest ? start : shortest;
    }
    // A top-level "/app" is mostly where a container keeps the whole application.
    if (at != 1 && has_at(path, length, at, "app/")) return at;
    if (has_at(path, length, at, "views/")) shortest = at;
  }
  return shortest;
}
