// The end of a path that is the same on every machine and in every release, for use in names.
#pragma once

#include <stddef.h>

// Where that begins: after the last "lib/", at the last "app/" or else "views/", or failing those at the file's name.
size_t short_path_start(const char *path, size_t length);
