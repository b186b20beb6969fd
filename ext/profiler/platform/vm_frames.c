#include "platform/vm_frames.h"

#include <dlfcn.h>
#include <ruby/version.h>

#include "platform/objects.h"
#include "platform/peek.h"

// The layout of Ruby's internal objects, which has not changed from 3.1 to 4.0. The survey confirms all of it.
enum { INTERNAL_TYPE_MASK = 0xf, TYPE_MATCH_HOLDER = 2, TYPE_METHOD = 6, TYPE_CODE = 7 };
enum { HEAP_PAGE_BYTES = RUBY_API_VERSION_CODE < 30200 ? 1 << 14 : 1 << 16 };
enum { MATCH_HOLDER_METHOD = 1, CODE_BODY = 2, METHOD_DEFINITION = 2, METHOD_CALLED_ID = 3, METHOD_OWNER = 4 };
enum { DEFINITION_TYPE_MASK = 0xf, DEFINED_BY_DEF = 0, DEFINED_IN_C = 1, DEFINED_BY_BLOCK = 4, DEFINITION_CODE = 1 };

typedef struct {
  uint32_t type; // an index into KINDS
  uint32_t size; // of the instructions, in words
  uintptr_t instructions;
} code_body;

static const frame_kind KINDS[] = {FRAME_FILE,   FRAME_METHOD, FRAME_BLOCK, FRAME_CLASS, FRAME_RESCUE,
                                   FRAME_RESCUE, FRAME_EVAL,   FRAME_FILE,  FRAME_BLOCK};

static unsigned (*line_at)(VALUE code, size_t position);
static int (*is_garbage)(VALUE object);  // Ruby 3.4 and later
static int (*is_markable)(VALUE object); // before that

bool vm_frames_init(void) {
  line_at = (unsigned (*)(VALUE, size_t))dlsym(RTLD_DEFAULT, "rb_iseq_line_no");
  is_garbage = (int (*)(VALUE))dlsym(RTLD_DEFAULT, "rb_objspace_garbage_object_p");
  is_markable = (int (*)(VALUE))dlsym(RTLD_DEFAULT, "rb_objspace_markable_object_p");
  return line_at && (is_garbage || is_markable);
}

static inline uintptr_t word_of(uintptr_t object, int index) { return ((const uintptr_t *)object)[index]; }

ID vm_frames_called_id(VALUE method) { return word_of(method, METHOD_CALLED_ID); }
VALUE vm_frames_owner(VALUE method) { return word_of(method, METHOD_OWNER); }

static inline bool has_type(uintptr_t flags, unsigned type) {
  return (flags & RUBY_T_MASK) == RUBY_T_IMEMO && ((flags >> RUBY_FL_USHIFT) & INTERNAL_TYPE_MASK) == type;
}

// Whether the word at `address` can be read, and points to memory that can be read too.
static bool holds_pointer(uintptr_t address, peeker *guard) {
  uintptr_t word = 0;
  if (!guard) return word_of(address, 0) != 0;
  return peek(guard, address, &word) && peek(guard, word, &word);
}

// A word from a half-written frame can point anywhere, also to an object that is dead but not yet swept.
static bool is_object(VALUE word, unsigned type, peeker *guard) {
  if (RB_SPECIAL_CONST_P(word)) return false;
  if (!guard) return has_type(word_of(word, 0), type);
  uintptr_t flags = 0;
  if (!peek(guard, word, &flags) || !has_type(flags, type)) return false;
  // Ruby's own check takes the word for an object, and follows the pointer at the start of its heap page.
  if (!holds_pointer(word & ~(uintptr_t)(HEAP_PAGE_BYTES - 1), guard)) return false;
  return is_garbage ? !is_garbage(word) : is_markable(word);
}

// The method entry, or 0. Once a frame has matched a Regexp, an object that holds $~ stands in front of the entry.
static VALUE method_of(VALUE word, peeker *guard) {
  if (is_object(word, TYPE_MATCH_HOLDER, guard)) word = word_of(word, MATCH_HOLDER_METHOD);
  return is_object(word, TYPE_METHOD, guard) && holds_pointer(word + (METHOD_DEFINITION * sizeof word), guard) ? word
                                                                                                               : 0;
}

static int definition_type(VALUE method) {
  return method ? (int)(word_of(word_of(method, METHOD_DEFINITION), 0) & DEFINITION_TYPE_MASK) : -1;
}

static bool resolve_ruby_frame(const raw_frame *raw, VALUE method, bool may_lack_pc, peeker *guard, frame *resolved) {
  if (!is_object(raw->code, TYPE_CODE, guard) || !holds_pointer(raw->code + (CODE_BODY * sizeof(VALUE)), guard))
    return false;
  const code_body *body = (code_body *)word_of(raw->code, CODE_BODY);
  if (!body->instructions || body->type >= sizeof KINDS / sizeof *KINDS) return false;
  size_t position = (raw->pc - body->instructions) / sizeof(VALUE);
  if (position > body->size && guard && !may_lack_pc) return false;
  int type = definition_type(method);
  frame_kind kind = type == DEFINED_BY_BLOCK && (raw->flags & FLAG_DEFINED_METHOD) ? FRAME_METHOD : KINDS[body->type];
  bool is_foreign = type == DEFINED_BY_DEF && word_of(word_of(method, METHOD_DEFINITION), DEFINITION_CODE) != raw->code;
  bool has_method = type == DEFINED_BY_DEF || type == DEFINED_BY_BLOCK;
  if (guard && kind == FRAME_METHOD && (is_foreign || !has_method)) return false;
  // `pc` has moved past the instruction that runs. Past the last one, it can be left over from an earlier call.
  bool lacks_pc = position > body->size || (may_lack_pc && position == body->size);
  position = position == 0 || lacks_pc ? 0 : position - 1;
  *resolved = (frame){.handle = has_method ? method : raw->code,
                      .code = raw->code,
                      .kind = kind,
                      .line = (int32_t)line_at(raw->code, position)};
  return true;
}

// JIT code writes `pc` only when it calls out, so the leaf may have none yet. It is then put on its first statement.
static bool resolve(const raw_frame *raw, bool may_lack_pc, peeker *guard, frame *resolved) {
  if (!raw->flags) return false;
  VALUE method = method_of(raw->method, guard);
  if (!(raw->flags & FLAG_C_FRAME)) return resolve_ruby_frame(raw, method, may_lack_pc, guard, resolved);
  *resolved =
      (frame){.handle = method, .kind = definition_type(method) == DEFINED_IN_C ? FRAME_METHOD : FRAME_UNLISTED};
  return true;
}

// Most frames of a sample were in an earlier one, and checking a word takes a system call. A frame is known for as long
// as its objects cannot have died: until the next collection or, if they are all old, the next major one.
enum { CACHE_SIZE = 4096 };
typedef struct {
  VALUE code;
  uintptr_t pc;
  VALUE method;
  uint32_t flags;
  bool may_lack_pc;
  bool is_old;
  uint64_t generation; // 0 is never current
  frame resolved;
} cached_frame;

static cached_frame cache[CACHE_SIZE];
static uint64_t young_generation = 1, old_generation = 1;

void vm_frames_forget(void) {
  young_generation++;
  if (objects_collection_is_major()) old_generation++;
}

static uint64_t generation_of(const cached_frame *slot) { return slot->is_old ? old_generation : young_generation; }
static bool is_old(VALUE word) { return RB_SPECIAL_CONST_P(word) || objects_is_old(word); }

static const frame *look_up(const raw_frame *raw, bool is_leaf, peeker *guard) {
  uint32_t flags = raw->flags & (FLAG_C_FRAME | FLAG_DEFINED_METHOD | RUBY_FIXNUM_FLAG);
  bool may_lack_pc = guard && is_leaf && vm_stack_has_seen_jit();
  cached_frame *slot = &cache[(((raw->pc ^ raw->method) * UINT64_C(0x9E3779B97F4A7C15)) >> 40U) % CACHE_SIZE];
  bool known = slot->generation == generation_of(slot) && slot->pc == raw->pc && slot->code == raw->code &&
               slot->method == raw->method && slot->flags == flags && flags && slot->may_lack_pc == may_lack_pc;
  if (known) return &slot->resolved;
  frame resolved;
  if (!resolve(raw, may_lack_pc, guard, &resolved)) return NULL;
  *slot = (cached_frame){.code = raw->code,
                         .pc = raw->pc,
                         .method = raw->method,
                         .flags = flags,
                         .may_lack_pc = may_lack_pc,
                         .resolved = resolved};
  // A word that was no method entry may be a free slot, which can become one without a collection.
  if (resolved.handle && (resolved.handle != resolved.code || RB_SPECIAL_CONST_P(raw->method))) {
    slot->is_old = is_old(resolved.handle) && is_old(resolved.code) && is_old(raw->method);
    slot->generation = generation_of(slot);
  }
  return &slot->resolved;
}

int vm_frames_resolve(const raw_frame *raw, int count, bool trusted, frame *frames) {
  peeker guard = {0};
  int depth = 0;
  int32_t rescue_line = 0;
  for (int at = count - 1; at >= 0; at--) {
    const frame *resolved = look_up(&raw[at], at == count - 1, trusted ? NULL : &guard);
    if (!resolved && at < count - 1 && !trusted) return -1;
    if (!resolved || resolved->kind == FRAME_UNLISTED) continue;
    if (resolved->kind == FRAME_RESCUE) {
      if (!rescue_line) rescue_line = resolved->line;
      continue;
    }
    frames[depth] = *resolved;
    if (rescue_line) frames[depth].line = rescue_line;
    rescue_line = 0;
    depth++;
  }
  return depth;
}
