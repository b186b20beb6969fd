#include "unwind/unwind_rules.h"

#ifdef HAVE_NATIVE_FRAMES

#include <dwarf.h>

// Compilers remember one state at a time. The rest is for hand-written assembly.
enum { REMEMBERED_LIMIT = 2, LEB128_LIMIT_BYTES = 10 };

typedef struct {
  const unwind_entry *entry;
  dwarf_bytes code;
  uintptr_t address; // where the rules so far begin to hold
  unwind_rules *rules;
  unwind_rules initial;
  unwind_rules remembered[REMEMBERED_LIMIT];
  int remembered_count;
} machine;

// Vector registers have rules too, which no stack depends on.
static void set(machine *self, uint64_t number, rule_kind kind, uint64_t operand) {
  if (number >= REGISTER_COUNT) return;
  self->rules->kinds[number] = kind;
  self->rules->operands[number] = operand;
}

static void restore(machine *self, uint64_t number) {
  if (number < REGISTER_COUNT) set(self, number, self->initial.kinds[number], self->initial.operands[number]);
}

static uint64_t read_offset(machine *self, bool is_signed) {
  return bytes_leb128(&self->code, is_signed) * self->entry->data_factor;
}

static uint64_t skip_expression(machine *self) {
  uint64_t start = (uintptr_t)self->code.at;
  bytes_take(&self->code, bytes_uleb(&self->code));
  return start;
}

dwarf_bytes unwind_rules_expression(uint64_t operand) {
  dwarf_bytes bytes = {(const uint8_t *)operand, (const uint8_t *)operand + LEB128_LIMIT_BYTES};
  uint64_t length = bytes_uleb(&bytes);
  return (dwarf_bytes){bytes.at, bytes.at + length};
}

static void advance(machine *self, uint64_t units) { self->address += units * self->entry->code_factor; }

static void set_base(machine *self, uint64_t number) {
  self->rules->base_register = number;
  self->rules->base_expression = 0;
}

static bool run_on_register(machine *self, uint8_t operation, uint64_t number) {
  switch (operation) {
  case DW_CFA_offset_extended:
    set(self, number, RULE_AT_OFFSET, read_offset(self, false));
    return true;
  case DW_CFA_offset_extended_sf:
    set(self, number, RULE_AT_OFFSET, read_offset(self, true));
    return true;
  case DW_CFA_val_offset:
    set(self, number, RULE_IS_OFFSET, read_offset(self, false));
    return true;
  case DW_CFA_val_offset_sf:
    set(self, number, RULE_IS_OFFSET, read_offset(self, true));
    return true;
  case DW_CFA_register:
    set(self, number, RULE_IN_REGISTER, bytes_uleb(&self->code));
    return true;
  case DW_CFA_expression:
    set(self, number, RULE_AT_EXPRESSION, skip_expression(self));
    return true;
  case DW_CFA_val_expression:
    set(self, number, RULE_IS_EXPRESSION, skip_expression(self));
    return true;
  case DW_CFA_undefined:
    set(self, number, RULE_LOST, 0);
    return true;
  case DW_CFA_same_value:
    set(self, number, RULE_UNCHANGED, 0);
    return true;
  case DW_CFA_restore_extended:
    restore(self, number);
    return true;
  case DW_CFA_def_cfa_register:
    set_base(self, number);
    return true;
  case DW_CFA_def_cfa:
  case DW_CFA_def_cfa_sf:
    set_base(self, number);
    self->rules->base_offset = operation == DW_CFA_def_cfa ? bytes_uleb(&self->code) : read_offset(self, true);
    return true;
  default:
    return false;
  }
}

static bool run_one(machine *self, uint8_t operation) {
  uint8_t packed = operation & 0x3f;
  switch (operation & 0xc0 ? operation & 0xc0 : operation) {
  case DW_CFA_advance_loc:
    advance(self, packed);
    return true;
  case DW_CFA_advance_loc1:
    advance(self, bytes_unsigned(&self->code, 1));
    return true;
  case DW_CFA_advance_loc2:
    advance(self, bytes_unsigned(&self->code, 2));
    return true;
  case DW_CFA_advance_loc4:
    advance(self, bytes_unsigned(&self->code, 4));
    return true;
  case DW_CFA_offset:
    set(self, packed, RULE_AT_OFFSET, read_offset(self, false));
    return true;
  case DW_CFA_restore:
    restore(self, packed);
    return true;
  case DW_CFA_def_cfa_offset:
    self->rules->base_offset = bytes_uleb(&self->code);
    return true;
  case DW_CFA_def_cfa_offset_sf:
    self->rules->base_offset = read_offset(self, true);
    return true;
  case DW_CFA_def_cfa_expression:
    self->rules->base_expression = skip_expression(self);
    return true;
  case DW_CFA_GNU_args_size:
    bytes_uleb(&self->code);
    return true;
  case DW_CFA_nop:
  case DW_CFA_AARCH64_negate_ra_state:
    return true;
  case DW_CFA_remember_state:
    if (self->remembered_count == REMEMBERED_LIMIT) return false;
    self->remembered[self->remembered_count++] = *self->rules;
    return true;
  case DW_CFA_restore_state:
    if (self->remembered_count == 0) return false;
    *self->rules = self->remembered[--self->remembered_count];
    return true;
  default:
    return run_on_register(self, operation, bytes_uleb(&self->code));
  }
}

static bool run(machine *self, dwarf_bytes code, uintptr_t until) {
  self->code = code;
  self->initial = *self->rules;
  while (bytes_left(&self->code) && self->address <= until) {
    if (!run_one(self, bytes_next(&self->code))) return false;
  }
  return true;
}

bool unwind_rules_at(const unwind_entry *entry, uintptr_t address, unwind_rules *rules) {
  *rules = (unwind_rules){.base_register = REGISTER_COUNT};
  machine self;
  self.entry = entry;
  self.address = entry->start;
  self.rules = rules;
  self.remembered_count = 0;
  return run(&self, entry->common, address) && run(&self, entry->own, address);
}

#endif
