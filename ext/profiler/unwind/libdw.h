// elfutils' libdw, which reads symbols and debug information. Only a process that asks for native frames loads it.
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

#define LIBDW_FUNCTIONS(X)                                                                                             \
  X(dwarf_attr_integrate);                                                                                             \
  X(dwarf_child);                                                                                                      \
  X(dwarf_decl_line);                                                                                                  \
  X(dwarf_diename);                                                                                                    \
  X(dwarf_filesrc);                                                                                                    \
  X(dwarf_formstring);                                                                                                 \
  X(dwarf_formudata);                                                                                                  \
  X(dwarf_getelf);                                                                                                     \
  X(dwarf_getsrcfiles);                                                                                                \
  X(dwarf_haspc);                                                                                                      \
  X(dwarf_siblingof);                                                                                                  \
  X(dwarf_tag);                                                                                                        \
  X(dwfl_begin);                                                                                                       \
  X(dwfl_build_id_find_debuginfo);                                                                                     \
  X(dwfl_end);                                                                                                         \
  X(dwfl_lineinfo);                                                                                                    \
  X(dwfl_module_addrdie);                                                                                              \
  X(dwfl_module_addrinfo);                                                                                             \
  X(dwfl_module_build_id);                                                                                             \
  X(dwfl_module_getdwarf);                                                                                             \
  X(dwfl_module_getsrc);                                                                                               \
  X(dwfl_module_getsymtab);                                                                                            \
  X(dwfl_report_elf);                                                                                                  \
  X(dwfl_report_end);                                                                                                  \
  X(elf_getdata);                                                                                                      \
  X(elf_nextscn)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define LIBDW_POINTER(name) __typeof__(name) *(name)
typedef struct {
  LIBDW_FUNCTIONS(LIBDW_POINTER);
} libdw_functions;

extern libdw_functions libdw;

// With the GVL. NULL once it is loaded, or else the loader's reason, which lasts until the next dlopen or dlsym.
const char *libdw_load(void);
