// Runs a function's unwind instructions up to an address, to learn where the caller's registers are at that point.
// It may run in a signal handler.
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/registers.h"

// The base is the caller's stack pointer, which DWARF calls the CFA.
typedef enum {
  RULE_UNCHANGED,
  RULE_LOST,
  RULE_AT_OFFSET, // from the base
  RULE_IS_OFFSET,
  RULE_IN_REGISTER,
  RULE_AT_EXPRESSION,
  RULE_IS_EXPRESSION,
} rule_kind;

typedef struct {
  uint8_t kinds[REGISTER_COUNT];
  uint64_t operands[REGISTER_COUNT]; // an offset, a register, or the address of an expression
  uint64_t base_expression;          // or 0, and then the base is a register plus an offset
  uint64_t base_register;
  uint64_t base_offset;
} unwind_rules;

// False at an instruction that it does not know.
bool unwind_rules_at(const unwind_entry *entry, uintptr_t address, unwind_rules *rules);
// The expression that an operand points to.
dwarf_bytes unwind_rules_expression(uint64_t operand);
