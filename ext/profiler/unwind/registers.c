#define _GNU_SOURCE 1
#include "unwind/registers.h"

#ifdef HAVE_NATIVE_FRAMES

#include <ucontext.h>

void registers_read(registers *self, const void *context) {
  const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
#ifdef __aarch64__
  for (int number = 0; number < REGISTER_SP; number++) self->values[number] = machine->regs[number];
  self->values[REGISTER_SP] = machine->sp;
  self->pc = machine->pc;
#else
  static const int places[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                             REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                             REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (int number = 0; number < REGISTER_COUNT; number++) self->values[number] = machine->gregs[places[number]];
  self->pc = machine->gregs[REG_RIP];
#endif
}

#endif
