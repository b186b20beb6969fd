#include "platform/vm_frames.h"

#include <dlfcn.h>
#include <ruby/version.h>
#include <string.h>

#include "platform/objects.h"
#include "platform/peek.h"
#include "platform/vm_raising.h"

enum { HEAP_PAGE_BYTES = RUBY_API_VERSION_CODE < 30200 ? 1 << 14 : 1 << 16 };
enum { CHECKED_BITS = 12, CACHE_BITS = 12 };

// How far the words of a frame can be trusted.
typedef enum {
  TRUST_NONE,    // they can point anywhere
  TRUST_OBJECTS, // they are Ruby objects, but perhaps of different moments
  TRUST_SANDBOX, // they can point anywhere, but a fault is harmless
  TRUST_ALL,
} trust;

// This is indexed by the type of an instruction sequence.
static const frame_kind KINDS[] = {FRAME_FILE,   FRAME_METHOD, FRAME_BLOCK, FRAME_CLASS, FRAME_RESCUE,
                                   FRAME_RESCUE, FRAME_EVAL,   FRAME_FILE,  FRAME_BLOCK};

static unsigned (*line_at)(VALUE code, size_t position);
static int (*is_garbage)(VALUE object);  // Ruby 3.4 and later
static int (*is_markable)(VALUE object); // before that

#if RUBY_API_VERSION_CODE >= 30300
static void find_attached_object(void) {
  for (int at = CLASS_WORDS - 1; at > 0; at--) {
    if (((const VALUE *)RBASIC_CLASS(rb_mKernel))[at] == rb_mKernel) vm_layout.attached_word = at;
  }
}

VALUE vm_frames_attached_object(VALUE singleton) {
  return vm_layout.attached_word ? ((const VALUE *)singleton)[vm_layout.attached_word] : Qnil;
}
#else
static ID attached_id;

static void find_attached_object(void) { attached_id = rb_intern("__attached__"); }
VALUE vm_frames_attached_object(VALUE singleton) { return rb_attr_get(singleton, attached_id); }
#endif

bool vm_frames_init(void) {
  vm_raising_init();
  find_attached_object();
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

static inline size_t hash_of(uintptr_t word, unsigned bits) {
  return (word * UINT64_C(0x9E3779B97F4A7C15)) >> (64U - bits);
}

// Old objects that have been checked. We keep them alive, so they need no system call to be checked again.
static VALUE checked[1 << CHECKED_BITS];
static bool any_checked;

static inline bool is_checked(VALUE word) { return checked[hash_of(word, CHECKED_BITS)] == word; }

static bool is_readable(uintptr_t address) { return peek(address, &address, sizeof address); }

// Ruby's own liveness check assumes that the word is an object, and follows the pointer at the start of its heap page.
// This makes sure that those reads cannot fault.
static bool can_be_read_as_object(VALUE word) {
  uintptr_t words[CODE_BODY + 1];
  if (!peek(word, words, sizeof words) || (words[0] & RUBY_T_MASK) != RUBY_T_IMEMO) return false;
  if ((has_type(words[0], TYPE_CODE) || has_type(words[0], TYPE_METHOD)) && !is_readable(words[CODE_BODY]))
    return false;
  return is_readable(peek_word(word & ~(uintptr_t)(HEAP_PAGE_BYTES - 1), 0));
}

// Returns the object's flags. A word that needs checking yields 0 unless it is a live internal object: a stale word can
// point to one that is dead but not yet swept.
static uintptr_t flags_of(VALUE word, trust trusted) {
  if (RB_SPECIAL_CONST_P(word)) return 0;
  if (trusted >= TRUST_SANDBOX || is_checked(word)) return word_of(word, 0);
  if (trusted == TRUST_NONE && !can_be_read_as_object(word)) return 0;
  uintptr_t flags = word_of(word, 0);
  bool has_body = has_type(flags, TYPE_CODE) || has_type(flags, TYPE_METHOD);
  if (has_body ? !word_of(word, CODE_BODY) : !has_type(flags, TYPE_MATCH_HOLDER)) return 0;
  if (is_garbage ? is_garbage(word) : !is_markable(word)) return 0;
  if (has_body && objects_is_old(word)) {
    checked[hash_of(word, CHECKED_BITS)] = word;
    any_checked = true;
  }
  return flags;
}

// Returns the method entry, or 0. Once a frame has matched a Regexp, the word is an object that holds $~ and points to
// the entry.
static VALUE method_of(VALUE word, trust trusted) {
  uintptr_t flags = flags_of(word, trusted);
  if (has_type(flags, TYPE_MATCH_HOLDER)) flags = flags_of(word = word_of(word, MATCH_HOLDER_METHOD), trusted);
  return has_type(flags, TYPE_METHOD) ? word : 0;
}

static int definition_type(VALUE method) {
  return method ? (int)(word_of(word_of(method, METHOD_DEFINITION), 0) & DEFINITION_TYPE_MASK) : -1;
}

// We set this bit in a key's flags. JIT code writes `pc` only when it makes a call, so the leaf may have none yet.
enum { FLAG_MAY_LACK_PC = 1 };

// The fields of a raw frame that decide how it is resolved.
typedef struct {
  VALUE code;
  uintptr_t pc;
  VALUE method;
  uint32_t flags;
} frame_key;

static bool resolve_ruby_frame(frame_key key, trust trusted, frame *resolved) {
  if (!has_type(flags_of(key.code, trusted), TYPE_CODE)) return false;
  const code_body *body = (code_body *)word_of(key.code, CODE_BODY);
  if (!body->instructions || body->type >= sizeof KINDS / sizeof *KINDS) return false;
  bool may_lack_pc = key.flags & FLAG_MAY_LACK_PC;
  size_t position = (key.pc - body->instructions) / sizeof(VALUE);
  if (position > body->size && trusted != TRUST_ALL && !may_lack_pc) return false;

  int type = definition_type(key.method);
  frame_kind kind = type == DEFINED_BY_BLOCK && (key.flags & FLAG_DEFINED_METHOD) ? FRAME_METHOD : KINDS[body->type];
  bool is_foreign =
      type == DEFINED_BY_DEF && word_of(word_of(key.method, METHOD_DEFINITION), DEFINITION_CODE) != key.code;
  bool has_method = type == DEFINED_BY_DEF || type == DEFINED_BY_BLOCK;
  if (trusted != TRUST_ALL && kind == FRAME_METHOD && (is_foreign || !has_method)) return false;

  // `pc` points past the running instruction. If it is past the last one, it can be left over from an earlier call. A
  // frame without a usable position is attributed to its first statement.
  bool lacks_pc = position > body->size || (may_lack_pc && position == body->size);
  position = position == 0 || lacks_pc ? 0 : position - 1;
  *resolved = (frame){.handle = has_method ? key.method : key.code,
                      .code = key.code,
                      .kind = kind,
                      .line = (int32_t)line_at(key.code, position)};
  return true;
}

// Most frames of a sample also appeared in an earlier one, so they are cached. An entry is valid while its objects
// cannot have died: until the next collection or, if they are all old, the next major one.
typedef struct {
  frame_key key;
  frame resolved;
  uint32_t generation; // 0 is never current
  bool is_old;
} cached_frame;

static _Alignas(64) cached_frame cache[1 << CACHE_BITS];
static uint32_t young_generation = 1, old_generation = 1;

static inline cached_frame *slot_of(frame_key key) { return &cache[hash_of(key.pc ^ key.method, CACHE_BITS)]; }
static inline uint32_t generation_of(const cached_frame *slot) {
  return slot->is_old ? old_generation : young_generation;
}

static inline bool is_known(frame_key key) {
  const cached_frame *slot = slot_of(key);
  return slot->key.pc == key.pc && slot->key.code == key.code && slot->key.method == key.method &&
         slot->key.flags == key.flags && slot->generation == generation_of(slot);
}

static bool is_old(VALUE word) { return !word || objects_is_old(word); }

static inline frame_key key_of(const raw_frame *raw, bool is_leaf, trust trusted) {
  frame_key key = {.code = raw->flags & FLAG_C_FRAME ? 0 : raw->code,
                   .pc = raw->pc,
                   .method = raw->method,
                   .flags = raw->flags & (FLAG_C_FRAME | FLAG_DEFINED_METHOD)};
  if (is_leaf && trusted != TRUST_ALL && vm_stack_has_seen_jit()) key.flags |= FLAG_MAY_LACK_PC;
  return key;
}

static bool resolve(frame_key key, trust trusted, frame *resolved) {
  if (!(key.flags & FLAG_C_FRAME)) return resolve_ruby_frame(key, trusted, resolved);
  *resolved = (frame){.handle = key.method};
  resolved->kind = definition_type(key.method) == DEFINED_IN_C ? FRAME_METHOD : FRAME_UNLISTED;
  return true;
}

// The GC can free or move the code at any moment, and Ruby reports a bug if it is asked about anything else. A copy
// keeps the type that was checked.
static bool replace_code_with_copy(frame *resolved) {
  static uintptr_t copy[CODE_BODY + 1];
  for (int at = 0; at <= CODE_BODY; at++) copy[at] = ((const volatile uintptr_t *)resolved->code)[at];
  if (resolved->handle == resolved->code) resolved->handle = (VALUE)copy;
  resolved->code = (VALUE)copy;
  return has_type(copy[0], TYPE_CODE);
}

bool vm_frames_resolve_in_sandbox(const raw_frame *raw, bool is_leaf, frame *resolved) {
  frame_key key = key_of(raw, is_leaf, TRUST_SANDBOX);
  key.method = method_of(key.method, TRUST_SANDBOX);
  return raw->flags && resolve(key, TRUST_SANDBOX, resolved) && (!resolved->code || replace_code_with_copy(resolved));
}

// Returns NULL if the frame is invalid.
static inline const frame *look_up(const raw_frame *raw, bool is_leaf, trust trusted) {
  frame_key key = key_of(raw, is_leaf, trusted);
  if (!raw->flags) return NULL;
  if (is_known(key)) return &slot_of(key)->resolved;
  key.method = method_of(key.method, trusted);
  cached_frame *slot = slot_of(key);
  if (is_known(key)) return &slot->resolved;

  frame resolved;
  if (!resolve(key, trusted, &resolved)) return NULL;
  *slot = (cached_frame){.key = key, .resolved = resolved, .is_old = is_old(key.method) && is_old(key.code)};
  slot->generation = generation_of(slot);
  return &slot->resolved;
}

int vm_frames_resolve(const raw_frame *raw, int count, bool *is_whole, frame *frames) {
  int depth = 0;
  int32_t rescue_line = 0;
  // Since the last sample, the program has usually evicted these entries from the CPU's caches.
  for (int at = 0; at < count; at++)
    __builtin_prefetch(slot_of((frame_key){.pc = raw[at].pc, .method = raw[at].method}));
  for (int at = count - 1; at >= 0; at--) {
    trust trusted = raw[at].flags & FLAG_UNSETTLED ? TRUST_NONE : TRUST_OBJECTS;
    const frame *resolved = look_up(&raw[at], at == count - 1, is_whole ? trusted : TRUST_ALL);
    if (!resolved && at < count - 1 && is_whole) {
      *is_whole = false;
      depth = rescue_line = 0;
    }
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

void vm_frames_mark_word(VALUE word) {
  if (word && !is_checked(word)) rb_gc_mark_maybe(word);
}

// A minor collection neither frees nor moves an old object.
void vm_frames_mark(void) {
  young_generation++;
  if (!objects_collection_is_major()) return;
  old_generation++;
  for (int at = 0; any_checked && at < 1 << CHECKED_BITS; at++) rb_gc_mark(checked[at]);
}

void vm_frames_forget(void) {
  if (any_checked) memset(checked, 0, sizeof checked);
  any_checked = false;
}
