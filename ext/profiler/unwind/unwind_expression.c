#include "unwind/unwind_expression.h"

#ifdef HAVE_NATIVE_FRAMES

#include <dwarf.h>

enum { OPERAND_LIMIT = 8 };

static bool read_operand(uint8_t operation, dwarf_bytes *code, const registers *state, uintptr_t *value) {
  if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
    *value = operation - DW_OP_lit0;
  } else if (operation >= DW_OP_breg0 && operation < DW_OP_breg0 + REGISTER_COUNT) {
    *value = state->values[operation - DW_OP_breg0] + bytes_sleb(code);
  } else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
    unsigned form = operation - DW_OP_const1u; // each size, unsigned and then signed
    *value = (form % 2 ? bytes_signed : bytes_unsigned)(code, 1U << (form / 2));
  } else if (operation == DW_OP_constu || operation == DW_OP_consts) {
    *value = bytes_leb128(code, operation == DW_OP_consts);
  } else {
    return false;
  }
  return true;
}

static bool combine(uint8_t operation, uintptr_t *left, uintptr_t right) {
  switch (operation) {
  case DW_OP_plus:
    *left += right;
    return true;
  case DW_OP_minus:
    *left -= right;
    return true;
  case DW_OP_mul:
    *left *= right;
    return true;
  case DW_OP_and:
    *left &= right;
    return true;
  case DW_OP_shl:
    *left <<= right % 64;
    return true;
  case DW_OP_ge:
    *left = (intptr_t)*left >= (intptr_t)right;
    return true;
  case DW_OP_drop:
    return true;
  default:
    return false;
  }
}

bool unwind_expression_run(dwarf_bytes code, const registers *state, peeker *memory, uintptr_t *value) {
  uintptr_t operands[OPERAND_LIMIT] = {*value};
  int top = 0;
  while (bytes_left(&code)) {
    uint8_t operation = bytes_next(&code);
    if (operation == DW_OP_deref) {
      if (!peek_buffered(memory, operands[top], &operands[top])) return false;
    } else if (operation == DW_OP_plus_uconst) {
      operands[top] += bytes_uleb(&code);
    } else if (top + 1 < OPERAND_LIMIT && read_operand(operation, &code, state, &operands[top + 1])) {
      top++;
    } else if (top > 0 && combine(operation, &operands[top - 1], operands[top])) {
      top--;
    } else {
      return false;
    }
  }
  *value = operands[top];
  return true;
}

#endif
