#define _GNU_SOURCE 1
#include <stddef.h>

#ifdef HAVE_NATIVE_FRAMES

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unwind/libraries.h"

enum { LIBRARY_LIMIT = 1024 };

static const char PROGRAM[] = "/proc/self/exe";
static library *known[LIBRARY_LIMIT];
static uint32_t known_count;

typedef struct {
  uintptr_t address;
  segment *found;
  library seen; // its path is a copy, since the library may be unloaded at any moment
} search;

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static void read_build_id(char *text, uintptr_t notes, const Elf64_Phdr *header) {
  size_t unit = header->p_align == 8 ? 8 : 4;
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= header->p_memsz;) {
    const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
    size_t body = round_up(at + sizeof *note + note->n_namesz, unit);
    if (body + note->n_descsz > header->p_memsz) return;
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
        memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
      build_id_write(text, (const uint8_t *)(notes + body), note->n_descsz);
    }
    at = round_up(body + note->n_descsz, unit);
  }
}

// Under the loader's lock.
static int visit(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  search *self = data;
  const Elf64_Phdr *end = info->dlpi_phdr + info->dlpi_phnum;
  const Elf64_Phdr *load = info->dlpi_phdr;
  while (load < end && (load->p_type != PT_LOAD || self->address - info->dlpi_addr - load->p_vaddr >= load->p_memsz)) {
    load++;
  }
  if (load == end) return 0;
  uintptr_t start = info->dlpi_addr + load->p_vaddr;
  size_t page = (size_t)getpagesize();
  *self->found = (segment){.bias = info->dlpi_addr,
                           .start = start - (start % page),
                           .limit = round_up(start + load->p_memsz, page),
                           .file_offset = load->p_offset - (start % page)};
  self->seen.path = info->dlpi_name[0] ? strdup(info->dlpi_name) : realpath(PROGRAM, NULL);
  for (const Elf64_Phdr *header = info->dlpi_phdr; header < end; header++) {
    if (header->p_type == PT_NOTE) read_build_id(self->seen.build_id, info->dlpi_addr + header->p_vaddr, header);
  }
  return 1;
}

// Takes the path.
static library *intern(library seen) {
  library *match = NULL;
  for (uint32_t at = 0; at < known_count && !match; at++) {
    if (strcmp(known[at]->path, seen.path) == 0 && strcmp(known[at]->build_id, seen.build_id) == 0) match = known[at];
  }
  library *added = !match && known_count < LIBRARY_LIMIT ? malloc(sizeof *added) : NULL;
  if (!added) {
    free(seen.path);
    return match;
  }
  *added = seen;
  added->number = known_count;
  return known[known_count++] = added;
}

bool libraries_find(uintptr_t address, segment *found) {
  search self = {.address = address, .found = found};
  dl_iterate_phdr(visit, &self);
  found->library = self.seen.path ? intern(self.seen) : NULL;
  return found->library != NULL;
}

void libraries_put_away(void) {
  for (uint32_t at = 0; at < known_count; at++) symbol_file_put_away(&known[at]->file);
}

#endif
