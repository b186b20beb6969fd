#include <stddef.h>

#ifdef HAVE_NATIVE_FRAMES

#include <dwarf.h>
#include <string.h>

#include "base/pool.h"
#include "unwind/symbols.h"

// The cache starts over when it is full, at about 6 MB with its texts.
enum { CACHE_LIMIT = 1 << 16, TEXT_LIMIT = 1 << 15, TEXT_LIMIT_BYTES = 2 << 20, NESTING_LIMIT = 64 };

typedef struct {
  uint64_t address;
  uint32_t library;
  uint32_t level; // among the inlined calls
} cache_key;

typedef struct {
  cache_key key;
  uint32_t name; // in `texts`, or TABLE_NONE
  uint32_t file;
  int first_line;
  int line;
  int count; // of levels
} cache_entry;

static table cache = {.key_size = sizeof(cache_key), .entry_size = sizeof(cache_entry), .limit = CACHE_LIMIT};
static pool texts;

// The function at an address, then the calls that were inlined into it there.
typedef struct {
  Dwarf_Addr address;
  Dwarf_Die calls[INLINE_LIMIT];
  int count;
} nest;

// NOLINTNEXTLINE(misc-no-recursion): `levels_left` bounds it
static bool descend(nest *self, Dwarf_Die *parent, int levels_left) {
  Dwarf_Die child;
  if (levels_left == 0 || libdw.dwarf_child(parent, &child) != 0) return false;
  do {
    int tag = libdw.dwarf_tag(&child);
    if (tag == DW_TAG_namespace && descend(self, &child, levels_left - 1)) return true;
    bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if ((!is_call && tag != DW_TAG_lexical_block) || libdw.dwarf_haspc(&child, self->address) != 1) continue;
    if (is_call) self->calls[self->count < INLINE_LIMIT ? self->count++ : INLINE_LIMIT - 1] = child;
    descend(self, &child, levels_left - 1);
    return true;
  } while (libdw.dwarf_siblingof(&child, &child) == 0);
  return false;
}

static Dwarf_Word number_of(Dwarf_Die *call, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  libdw.dwarf_formudata(libdw.dwarf_attr_integrate(call, name, &attribute), &number);
  return number;
}

static const char *name_of(Dwarf_Die *call) {
  Dwarf_Attribute attribute;
  const char *linked = libdw.dwarf_formstring(libdw.dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
  return linked ? linked : libdw.dwarf_diename(call);
}

// With no size to go by, the nearest symbol may be that of some other function.
static const char *table_name(Dwfl_Module *file, uintptr_t address) {
  GElf_Off offset = 0;
  GElf_Sym entry;
  const char *name = libdw.dwfl_module_addrinfo(file, address, &offset, &entry, NULL, NULL, NULL);
  return name && offset < entry.st_size ? name : NULL;
}

static int look_up(Dwfl_Module *file, uintptr_t address, symbol *found) {
  symbol place = {0};
  Dwfl_Line *line = libdw.dwfl_module_getsrc(file, address);
  if (line) place.file = libdw.dwfl_lineinfo(line, NULL, &place.line, NULL, NULL, NULL);
  Dwarf_Addr bias = 0;
  Dwarf_Die *unit = libdw.dwfl_module_addrdie(file, address, &bias);
  Dwarf_Files *files = NULL;
  nest calls = {.address = address - bias};
  if (unit && libdw.dwarf_getsrcfiles(unit, &files, NULL) == 0) descend(&calls, unit, NESTING_LIMIT);

  found[0] = place;
  for (int level = 0; level < calls.count; level++) {
    Dwarf_Die *call = &calls.calls[calls.count - 1 - level];
    found[level] = (symbol){.name = name_of(call), .file = place.file, .line = place.line};
    libdw.dwarf_decl_line(call, &found[level].first_line);
    place.file = libdw.dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
    place.line = (int)number_of(call, DW_AT_call_line);
  }
  int count = calls.count ? calls.count : 1;
  const char *name = table_name(file, address);
  if (name) found[count - 1].name = name;
  return count;
}

static const char *text_at(uint32_t id) { return id == TABLE_NONE ? NULL : pool_at(&texts, id, NULL); }

static int recall(cache_key key, symbol *found) {
  for (int count = 1; (int)key.level < count; key.level++) {
    uint32_t index = table_find(&cache, &key);
    if (index == TABLE_NONE) return 0;
    const cache_entry *entry = table_at(&cache, index);
    found[key.level] = (symbol){text_at(entry->name), text_at(entry->file), entry->first_line, entry->line};
    count = entry->count;
  }
  return (int)key.level;
}

static bool copy_text(const char *text, uint32_t *id) {
  *id = text ? pool_intern(&texts, text, strlen(text)) : TABLE_NONE;
  return !text || *id != TABLE_NONE;
}

static bool remember(cache_key key, const symbol *found, int count) {
  for (; (int)key.level < count; key.level++) {
    const symbol *each = &found[key.level];
    cache_entry entry = {.key = key, .first_line = each->first_line, .line = each->line, .count = count};
    if (!copy_text(each->name, &entry.name) || !copy_text(each->file, &entry.file)) return false;
    uint32_t index = table_intern(&cache, &key);
    if (index == TABLE_NONE) return false;
    *(cache_entry *)table_at(&cache, index) = entry;
  }
  return true;
}

void symbols_init(void) { pool_init(&texts, TEXT_LIMIT, TEXT_LIMIT_BYTES); }

int symbols_at(library *owner, uintptr_t address, symbol found[INLINE_LIMIT]) {
  cache_key key = {.address = address, .library = owner->number};
  int count = recall(key, found);
  if (count > 0) return count;
  found[0] = (symbol){0};
  Dwfl_Module *file = symbol_file_open(&owner->file, owner->path, owner->build_id);
  if (!file) return 1;
  count = look_up(file, address, found);
  if (!remember(key, found, count)) {
    table_clear(&cache);
    pool_clear(&texts);
  }
  return count;
}

#endif
