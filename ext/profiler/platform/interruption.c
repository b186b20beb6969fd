#include "platform/interruption.h"

#include <errno.h>
#include <signal.h>

bool interruption_broke_call(const void *context) {
#ifdef HAVE_X86_64_REGISTERS
  const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
  // The `syscall` instruction leaves its return address in RCX.
  return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
#else
  (void)context;
  return false;
#endif
}
