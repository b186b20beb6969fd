// Gzip for the formats that Ruby renders. The zlib gem cannot be loaded in a trap handler, and loading it ahead would
// fix its version before the program's Bundler has chosen one.
#pragma once

#include <ruby.h>

// Defines Native.gzip(bytes), which gives a binary String. Raises NoMemoryError.
void gzip_string_define(VALUE native);
