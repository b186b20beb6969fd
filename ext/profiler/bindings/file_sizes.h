// Lists a directory with the GVL given up once. Ruby's own calls give it up for every entry, and beside a busy thread
// each of those waits a time slice: minutes for a thousand files.
#ifndef PROFILER_FILE_SIZES_H
#define PROFILER_FILE_SIZES_H

#include <ruby.h>

// Defines Native.file_sizes(path): "name/size/" for each regular file, in one binary String. Raises SystemCallError.
void file_sizes_define(VALUE native);

#endif
