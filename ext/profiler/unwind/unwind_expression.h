// The DWARF expressions that unwind tables use: for PLT stubs, realigned stacks, signal frames and OpenSSL's assembly.
// It may run in a signal handler.
#pragma once

#include "platform/peek.h"
#include "unwind/dwarf_bytes.h"
#include "unwind/registers.h"

// `value` goes in as the first operand, and comes out as the result. False at an operation that it does not know.
bool unwind_expression_run(dwarf_bytes code, const registers *state, peeker *memory, uintptr_t *value);
