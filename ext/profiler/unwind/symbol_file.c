#define _GNU_SOURCE 1
#include <stddef.h>

#ifdef HAVE_NATIVE_FRAMES

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/clock.h"
#include "unwind/build_id.h"
#include "unwind/symbol_file.h"

// Opening one file may take a thousandth of a core. Once it is this far over, the file stays open for good.
enum { BUDGET_DIVISOR = 1000 };
#define DEBT_LIMIT_NS (100 * MILLISECOND_NS)
enum { HEADROOM_BYTES = 64 << 20 };

// Looks under /usr/lib/debug alone. libdw's standard search would go on to ask a debuginfod server.
static int find_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word checksum, char **debug_path) {
  int descriptor = libdw.dwfl_build_id_find_debuginfo(module, user_data, name, base, path, link, checksum, debug_path);
  if (descriptor >= 0) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return descriptor;
}

static bool has_build_id(Dwfl_Module *module, const char *expected) {
  const unsigned char *bytes = NULL;
  GElf_Addr address = 0;
  int length = libdw.dwfl_module_build_id(module, &bytes, &address);
  char actual[BUILD_ID_TEXT_SIZE];
  build_id_write(actual, bytes, length > 0 ? length : 0);
  return strcmp(actual, expected) == 0;
}

// An upgrade may have put another file in its place, whose symbols would be wrong.
static void begin_reading(symbol_file *self, const char *path, const char *build_id) {
  static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
  int descriptor = strchr(path, '/') ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor < 0) return;
  Dwfl *reader = libdw.dwfl_begin(&callbacks);
  Dwfl_Module *module = reader ? libdw.dwfl_report_elf(reader, path, path, descriptor, 0, true) : NULL;
  if (!module) close(descriptor);
  if (module && libdw.dwfl_report_end(reader, NULL, NULL) == 0 && has_build_id(module, build_id)) {
    self->reader = reader;
    self->module = module;
  } else {
    libdw.dwfl_end(reader);
  }
}

static Dwarf *debug_information(Dwfl_Module *module) {
  Dwarf_Addr bias = 0;
  return libdw.dwfl_module_getdwarf(module, &bias);
}

// libdw does this on demand. Doing it at once makes it part of the cost of opening.
static void read_tables(Dwfl_Module *module) {
  libdw.dwfl_module_getsymtab(module);
  debug_information(module);
}

static void open_file(symbol_file *self, const char *path, const char *build_id) {
  int64_t cpu_ns = cpu_clock_own_ns();
  begin_reading(self, path, build_id);
  if (self->module) read_tables(self->module);
  int64_t now_ns = clock_wall_ns();
  self->debt_ns = max_ns(0, self->debt_ns - ((now_ns - self->opened_ns) / BUDGET_DIVISOR));
  self->debt_ns += cpu_clock_own_ns() - cpu_ns;
  self->opened_ns = now_ns;
  self->opener = getpid();
}

// libdw exits, aborts or crashes when malloc fails, mostly without calling its out-of-memory handler.
static bool has_headroom(void) {
  void *room = mmap(NULL, HEADROOM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, HEADROOM_BYTES) == 0;
}

Dwfl_Module *symbol_file_open(symbol_file *self, const char *path, const char *build_id) {
  if (!self->opener && has_headroom()) open_file(self, path, build_id);
  return self->module && has_headroom() ? self->module : NULL;
}

// libdw inflates compressed sections into blocks from malloc, which would keep their pages after `free`.
static void give_back_sections(Dwarf *debug) {
  Elf *file = libdw.dwarf_getelf(debug);
  uintptr_t page = (uintptr_t)getpagesize();
  for (Elf_Scn *section = NULL; (section = libdw.elf_nextscn(file, section));) {
    const Elf_Data *data = libdw.elf_getdata(section, NULL);
    if (!data || !data->d_buf) continue;
    uintptr_t start = ((uintptr_t)data->d_buf + page - 1) / page * page;
    uintptr_t limit = ((uintptr_t)data->d_buf + data->d_size) / page * page;
    if (start < limit) madvise((void *)start, limit - start, MADV_DONTNEED);
  }
}

// A file that outlives its flush is never closed. By then its descriptor's number may be the program's, as when a
// daemon closes all that it has inherited.
void symbol_file_put_away(symbol_file *self) {
  if (self->module) {
    if (self->debt_ns > DEBT_LIMIT_NS || self->opener != getpid()) return;
    Dwarf *debug = debug_information(self->module);
    if (debug) give_back_sections(debug);
    libdw.dwfl_end(self->reader);
  }
  *self = (symbol_file){.debt_ns = self->debt_ns, .opened_ns = self->opened_ns};
}

#endif
