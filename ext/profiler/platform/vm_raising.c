#include "platform/vm_raising.h"

#include "platform/peek.h"

// A call's last operand points to its call data, whose first word packs a tag, the number of arguments and the name.
// Any other operand or layout fails the comparison, and the time is then charged to the caller.
enum { CALL_IS_PACKED = 1, CALL_ARGUMENTS_SHIFT = 1, CALL_ARGUMENTS_MASK = 0x7fff, CALL_NAME_SHIFT = 32 };
enum { RAISE_MOST_ARGUMENTS = 3 };
// Results are cached, because each read is a system call and most samples fall on a few positions.
enum { KNOWN_POSITIONS = 1021 };

typedef struct {
  VALUE code;
  uintptr_t pc;
  bool raises;
} position;

static ID raise_id, fail_id;

void vm_raising_init(void) {
  raise_id = rb_intern("raise");
  fail_id = rb_intern("fail");
}

static bool calls_raise(uintptr_t pc) {
  uintptr_t data = peek_word(pc, -1);
  uint64_t call = data && data % sizeof(VALUE) == 0 ? peek_word(data, 0) : 0;
  if (!(call & CALL_IS_PACKED) || ((call >> CALL_ARGUMENTS_SHIFT) & CALL_ARGUMENTS_MASK) > RAISE_MOST_ARGUMENTS)
    return false;
  ID name = (ID)(call >> CALL_NAME_SHIFT);
  return name == raise_id || name == fail_id;
}

bool vm_is_raising(const raw_frame *top) {
  static position known[KNOWN_POSITIONS];
  if ((top->flags & FLAG_C_FRAME) || !top->pc || vm_stack_has_seen_jit()) return false;
  position *entry = &known[top->pc % KNOWN_POSITIONS];
  if (entry->pc != top->pc || entry->code != top->code) *entry = (position){top->code, top->pc, calls_raise(top->pc)};
  return entry->raises;
}
