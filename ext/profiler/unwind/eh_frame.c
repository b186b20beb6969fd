#define _GNU_SOURCE 1
#include "unwind/eh_frame.h"

#ifdef HAVE_NATIVE_FRAMES

#include <dlfcn.h>
#include <dwarf.h>
#include <string.h>

// A precompiled gem must also load with a glibc from before 2.35, which lacks it.
#pragma weak _dl_find_object

bool eh_frame_can_be_found(void) { return _dl_find_object != NULL; }

// The .eh_frame_hdr that linkers write. Offsets count from its own start.
typedef struct {
  uint8_t format[4];
  int32_t eh_frame;
  uint32_t count;
  struct {
    int32_t function;
    int32_t record;
  } sorted[];
} search_table;

static const uint8_t TABLE_FORMAT[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4};

static const uint8_t *search(const search_table *table, uintptr_t address) {
  if (!table || memcmp(table->format, TABLE_FORMAT, sizeof TABLE_FORMAT) != 0) return NULL;
  intptr_t wanted = (intptr_t)(address - (uintptr_t)table);
  uint32_t low = 0;
  for (uint32_t high = table->count; low < high;) {
    uint32_t middle = low + ((high - low) / 2);
    if (table->sorted[middle].function <= wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low ? (const uint8_t *)table + table->sorted[low - 1].record : NULL;
}

static dwarf_bytes record_at(const uint8_t *start) {
  uint32_t length = 0;
  memcpy(&length, start, sizeof length);
  start += sizeof length;
  return (dwarf_bytes){start, length == UINT32_MAX ? start : start + length}; // that announces 64-bit lengths
}

static uint64_t read_number(dwarf_bytes *bytes, uint8_t encoding) {
  switch (encoding & 0x0f) {
  case DW_EH_PE_uleb128:
    return bytes_uleb(bytes);
  case DW_EH_PE_sleb128:
    return bytes_sleb(bytes);
  case DW_EH_PE_udata2:
    return bytes_unsigned(bytes, 2);
  case DW_EH_PE_sdata2:
    return bytes_signed(bytes, 2);
  case DW_EH_PE_udata4:
    return bytes_unsigned(bytes, 4);
  case DW_EH_PE_sdata4:
    return bytes_signed(bytes, 4);
  default:
    return bytes_unsigned(bytes, 8);
  }
}

typedef struct {
  uint8_t address_encoding;
  bool has_extras;
} record_format;

// The record that functions share (a CIE).
static bool read_common(dwarf_bytes bytes, unwind_entry *entry, record_format *format) {
  if (!bytes_left(&bytes) || bytes_unsigned(&bytes, 4) != 0) return false;
  uint8_t version = bytes_next(&bytes);
  dwarf_bytes letters = bytes;
  while (bytes_next(&bytes)) continue;
  entry->code_factor = bytes_uleb(&bytes);
  entry->data_factor = bytes_sleb(&bytes);
  entry->return_register = version == 1 ? bytes_next(&bytes) : bytes_uleb(&bytes);
  uint8_t letter = bytes_next(&letters);
  format->has_extras = letter == 'z';
  if ((version != 1 && version != 3) || (letter && !format->has_extras)) return false;

  dwarf_bytes extras = bytes_take(&bytes, format->has_extras ? bytes_uleb(&bytes) : 0);
  while (letter) {
    letter = bytes_next(&letters);
    if (letter == 'R') format->address_encoding = bytes_next(&extras);
    if (letter == 'P') read_number(&extras, bytes_next(&extras));
    if (letter == 'L') bytes_next(&extras);
    if (letter == 'S') entry->returns_from_handler = true;
  }
  entry->common = bytes;
  return true;
}

// A function's own record (an FDE).
static bool read_own(dwarf_bytes bytes, uintptr_t address, unwind_entry *entry) {
  const uint8_t *origin = bytes.at;
  uint64_t distance = bytes_unsigned(&bytes, 4);
  record_format format = {0};
  if (distance == 0 || !read_common(record_at(origin - distance), entry, &format)) return false;
  uintptr_t base = (format.address_encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)bytes.at : 0;
  entry->start = base + read_number(&bytes, format.address_encoding);
  uint64_t size = read_number(&bytes, format.address_encoding);
  if (format.has_extras) bytes_take(&bytes, bytes_uleb(&bytes));
  entry->own = bytes;
  return address - entry->start < size;
}

bool eh_frame_find(uintptr_t address, unwind_entry *entry) {
  *entry = (unwind_entry){0};
  struct dl_find_object found;
  if (_dl_find_object((void *)address, &found) != 0) return false;
  entry->library = found.dlfo_link_map;
  const uint8_t *record = search(found.dlfo_eh_frame, address);
  return record && read_own(record_at(record), address, entry);
}

library_id eh_frame_library_at(uintptr_t address) {
  struct dl_find_object found;
  return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

#endif
