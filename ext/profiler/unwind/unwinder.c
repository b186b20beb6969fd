#include "unwind/unwinder.h"

#ifdef HAVE_NATIVE_FRAMES

#include "unwind/unwind_expression.h"
#include "unwind/unwind_rules.h"

// A return address points past its call, which may be the function's last instruction, so this steps back one byte.
static void arrive(unwinder *self, bool by_return) {
  self->address = self->state.pc - by_return;
  self->described = eh_frame_find(self->address, &self->entry);
  self->function = self->described ? self->entry.start : self->address;
  self->library = self->entry.library;
}

void unwinder_start(unwinder *self, const void *context) {
  self->memory.start = 0;
  registers_read(&self->state, context);
  arrive(self, false);
}

static bool evaluate(unwinder *self, uint64_t expression, uintptr_t *value) {
  return unwind_expression_run(unwind_rules_expression(expression), &self->state, &self->memory, value);
}

static bool find_base(unwinder *self, const unwind_rules *rules, uintptr_t *base) {
  if (rules->base_expression) return evaluate(self, rules->base_expression, base);
  if (rules->base_register >= REGISTER_COUNT) return false;
  *base = self->state.values[rules->base_register] + rules->base_offset;
  return true;
}

// On entry, `*value` holds the frame's base, which DWARF calls the CFA.
static bool recover(unwinder *self, rule_kind kind, uint64_t operand, uintptr_t *value) {
  switch (kind) {
  case RULE_AT_OFFSET:
    return peek_buffered(&self->memory, *value + operand, value);
  case RULE_IS_OFFSET:
    *value += operand;
    return true;
  case RULE_AT_EXPRESSION:
    return evaluate(self, operand, value) && peek_buffered(&self->memory, *value, value);
  case RULE_IS_EXPRESSION:
    return evaluate(self, operand, value);
  case RULE_IN_REGISTER:
    *value = operand < REGISTER_COUNT ? self->state.values[operand] : 0;
    return true;
  default:
    *value = 0;
    return true;
  }
}

unwind_result unwinder_step(unwinder *self) {
  unwind_rules rules;
  uintptr_t base = 0;
  uint64_t return_register = self->entry.return_register;
  if (!self->described || return_register >= REGISTER_COUNT) return UNWIND_STUCK;
  if (!unwind_rules_at(&self->entry, self->address, &rules) || !find_base(self, &rules, &base)) return UNWIND_STUCK;

  registers caller = self->state;
  caller.values[REGISTER_SP] = base;
  for (int number = 0; number < REGISTER_COUNT; number++) {
    if (rules.kinds[number] == RULE_UNCHANGED) continue;
    caller.values[number] = base;
    if (!recover(self, rules.kinds[number], rules.operands[number], &caller.values[number])) return UNWIND_STUCK;
  }
  caller.pc = registers_plain_address(caller.values[return_register]);
  if (caller.pc == 0) return UNWIND_AT_ROOT;

  // Stacks grow down, so a caller whose frame is not higher up means a loop or a wrong unwind table.
  uintptr_t stack_pointer = self->state.values[REGISTER_SP];
  if (base < stack_pointer || (base == stack_pointer && caller.pc == self->state.pc)) return UNWIND_STUCK;
  self->state = caller;
  arrive(self, !self->entry.returns_from_handler);
  return UNWIND_MOVED;
}

#endif
