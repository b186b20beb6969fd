// A library's file as libdw reads it. Its debug information can take tens of megabytes, so it is open only during a
// flush that has new addresses to name, unless opening it again and again costs too much. It needs no GVL, but serves
// one thread at a time.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "unwind/libdw.h"

typedef struct {
  Dwfl *reader;
  Dwfl_Module *module;
  pid_t opener;    // 0 if nothing has tried to open it since it was last put away
  int64_t debt_ns; // CPU spent on opening it, less the budget for the time since
  int64_t opened_ns;
} symbol_file;

// Call it before each look-up. NULL if the file cannot be read or no longer has that build id, or if memory is short.
Dwfl_Module *symbol_file_open(symbol_file *self, const char *path, const char *build_id);
// At the end of a flush. It ends the life of all that libdw gave for the file.
void symbol_file_put_away(symbol_file *self);
