#include "flight/stack_text.h"

#include <pthread.h>
#include <ruby/debug.h>
#include <string.h>

#include "base/table.h"
#include "platform/objects.h"
#include "platform/sandbox.h"
#include "platform/vm_frames.h"
#include "platform/vm_threads.h"
#include "store/label_names.h"
#include "threads/helper_thread.h"
#include "threads/labels.h"

// Ruby's default stack has room for about 12,000 frames. The buffers are large, but untouched pages take no memory.
enum { RAW_LIMIT = 16384, TEXT_BYTES = 4 << 20, PART_BYTES = 512, READ_ATTEMPTS = 8 };
// These limit how long a read waits for a compaction to end.
enum { GC_ROUNDS = 40, GC_PAUSE_NS = 10000000 };

// An item heads two strings in `text`: a frame's name and file, or a label's key and value.
typedef struct {
  int32_t is_label;
  int32_t line, first_line;
  uint16_t lengths[2];
} item;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the variables below
static raw_frame raw[RAW_LIMIT];
static char text[TEXT_BYTES];
static size_t used;
static struct {
  item head;
  char parts[2][PART_BYTES];
} draft;

void stack_text_forget_parent(void) { pthread_mutex_init(&lock, NULL); }

// The functions from here to `read_all` run in the sandbox.
static void append(int part, const char *bytes, size_t length) {
  for (size_t at = 0; at < length && draft.head.lengths[part] < PART_BYTES; at++)
    draft.parts[part][draft.head.lengths[part]++] = bytes[at];
}

static void append_text(int part, const char *literal) { append(part, literal, strlen(literal)); }

static bool append_string(int part, VALUE string) {
  if (!RB_TYPE_P(string, T_STRING)) return false;
  append(part, RSTRING_PTR(string), RSTRING_LEN(string));
  return true;
}

static void append_number(int part, long number) {
  char digits[20];
  size_t at = sizeof digits;
  do digits[--at] = (char)('0' + (labs(number) % 10));
  while ((number /= 10) != 0);
  append(part, digits + at, sizeof digits - at);
}

static void commit(void) {
  if (used + sizeof draft > TEXT_BYTES) return;
  memcpy(text + used, &draft.head, sizeof draft.head);
  size_t end = used + sizeof draft.head;
  for (int part = 0; part < 2; end += draft.head.lengths[part++])
    memcpy(text + end, draft.parts[part], draft.head.lengths[part]);
  used = end;
}

static bool is_module(VALUE object) { return RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_MODULE); }

static void append_owner(void *subject) {
  VALUE owner = vm_frames_owner(((frame *)subject)->handle);
  bool is_singleton = RB_TYPE_P(owner, T_CLASS) && RB_FL_TEST_RAW(owner, RUBY_FL_SINGLETON);
  if (is_singleton) owner = vm_frames_attached_object(owner);
  if (is_module(owner) && append_string(0, rb_mod_name(owner))) append_text(0, is_singleton ? "." : "#");
}

static void append_method(void *subject) {
  append_string(0, rb_id2str(vm_frames_called_id(((frame *)subject)->handle)));
}

// With several Ractors, Ruby takes a lock to look up some names. That faults in the sandbox, which is not a Ruby
// thread, so each lookup is tried separately.
static void append_name(frame *subject) {
  bool in_method = subject->handle != subject->code;
  if (in_method) sandbox_try(append_owner, subject);
  size_t owner_length = draft.head.lengths[0];
  if (in_method) sandbox_try(append_method, subject);
  if (draft.head.lengths[0] == owner_length) {
    if (!subject->code || !append_string(0, rb_profile_frame_label(subject->code))) append_text(0, "(C method)");
  } else if (subject->kind == FRAME_BLOCK) {
    append_text(0, " (block at line ");
    append_number(0, draft.head.first_line);
    append_text(0, ")");
  }
}

static void write_frame(frame *subject) {
  draft.head = (item){.line = subject->line};
  if (subject->code) {
    VALUE first_line = rb_profile_frame_first_lineno(subject->code);
    draft.head.first_line = RB_FIXNUM_P(first_line) ? (int32_t)FIX2LONG(first_line) : 0;
    if (!append_string(1, rb_profile_frame_absolute_path(subject->code)))
      append_string(1, rb_profile_frame_path(subject->code));
  }
  append_name(subject);
  commit();
}

// Returns false if a frame other than the leaf is invalid, as when the stack changed while it was being copied.
static bool write_frames(const raw_frame *frames, int count) {
  int32_t rescue_line = 0;
  for (int at = count - 1, depth = 0; at >= 0 && depth < STACK_TEXT_DEPTH; at--) {
    frame resolved;
    if (!vm_frames_resolve_in_sandbox(&frames[at], at == count - 1, &resolved)) {
      if (at == count - 1) continue;
      return false;
    }
    if (resolved.kind == FRAME_RESCUE && !rescue_line) rescue_line = resolved.line;
    if (resolved.kind == FRAME_RESCUE || resolved.kind == FRAME_UNLISTED) continue;
    if (rescue_line) resolved.line = rescue_line;
    rescue_line = 0;
    write_frame(&resolved);
    depth++;
  }
  return true;
}

// If the request has resumed another fiber, as an Enumerator does, that fiber's stack shows where the request is.
static vm_fiber fiber_to_read(stack_text *self) {
  vm_fiber current = vm_fiber_of(self->thread);
  vm_fiber each = current;
  for (int steps = 0; each && each != self->fiber && steps < RESUMER_LIMIT; steps++) each = vm_fiber_resumer(each);
  self->is_current = !self->fiber || each == self->fiber;
  return self->is_current ? current : self->fiber;
}

static void read_frames(void *data) {
  stack_text *self = data;
  int count = self->copied ? self->copied_count : vm_stack_copy(fiber_to_read(self), STACK_IN_SANDBOX, raw, RAW_LIMIT);
  if (write_frames(self->copied ? self->copied : raw, count) && used > self->start)
    self->hash = (uint64_t)table_hash(text + self->start, used - self->start) | 1U;
}

static void read_thread(void *data) {
  stack_text *self = data;
  self->is_helper = helper_thread_is(self->thread[THREAD_OBJECT]);
  draft.head = (item){.is_label = true};
  append_text(0, LABEL_KEY_TEXTS[KEY_THREAD_NAME]);
  if (!append_string(1, vm_threads_name(self->thread)) && self->thread == vm_threads_main()) append_text(1, "main");
  if (draft.head.lengths[1] > 0) commit();
}

static void read_labels(void *data) {
  VALUE context = vm_layout.has_fibers ? labels_of_fiber(fiber_to_read(data)) : Qnil;
  long count = NIL_P(context) ? 0 : RARRAY_LEN(context);
  for (long at = CONTEXT_FIRST_LABEL; at + 1 < count && at < 2L * CONTEXT_LABEL_LIMIT; at += 2) {
    draft.head = (item){.is_label = true};
    if (append_string(0, RARRAY_AREF(context, at)) && append_string(1, RARRAY_AREF(context, at + 1))) commit();
  }
}

typedef struct {
  stack_text *stacks;
  int count;
  bool met_sweeping; // the GC may have been compacting, which moves objects and protects their pages
  bool has_gaps;
} reading;

static void note_gc(void *data) { ((reading *)data)->met_sweeping |= objects_gc_phase() == GC_SWEEPING; }

static void read_all(void *data) {
  reading *job = data;
  sandbox_try(note_gc, job);
  for (stack_text *self = job->stacks; self < job->stacks + job->count; self++) {
    self->start = self->end = used;
    for (int attempt = 0; !self->hash && attempt < READ_ATTEMPTS; attempt++) {
      if (!sandbox_try(read_frames, self) || !self->hash) used = self->start;
    }
    if (self->thread) sandbox_try(read_thread, self);
    if (self->thread) sandbox_try(read_labels, self);
    self->end = used;
    job->has_gaps |= self->thread && !self->hash;
  }
  sandbox_try(note_gc, job);
  job->has_gaps |= sandbox_faults() > 0;
}

void stack_text_read(stack_text *stacks, int count) {
  pthread_mutex_lock(&lock);
  for (int round = 0; round < GC_ROUNDS && count > 0 && vm_layout.has_stacks; round++) {
    reading job = {.stacks = stacks, .count = count};
    // The sandbox can be killed at any point, so no stack may keep its offsets from the previous round.
    for (stack_text *each = stacks; each < stacks + count; each++) each->hash = each->start = each->end = 0;
    used = 0;
    if (!sandbox_run(read_all, &job) || !job.met_sweeping || !job.has_gaps) break;
    nanosleep(&(struct timespec){.tv_nsec = GC_PAUSE_NS}, NULL);
  }
}

void stack_text_release(void) { pthread_mutex_unlock(&lock); }

void stack_text_add_sample(const stack_text *self, document *target, int depth, const int64_t *values,
                           const document_label *labels, size_t label_count) {
  uint32_t locations[STACK_TEXT_DEPTH];
  document_label all[STACK_TEXT_OWN_LABELS + CONTEXT_LABEL_LIMIT + 1];
  int location_count = 0;
  if (label_count > 0) memcpy(all, labels, label_count * sizeof *labels);
  for (size_t at = self->start; at < self->end;) {
    item head;
    uint32_t parts[2];
    memcpy(&head, text + at, sizeof head);
    at += sizeof head;
    for (int part = 0; part < 2; at += head.lengths[part++])
      parts[part] = document_string(target, text + at, head.lengths[part]);
    if (head.is_label) {
      if (parts[1]) all[label_count++] = (document_label){.key = parts[0], .text = parts[1]};
    } else if (location_count < depth) {
      document_function function = {.name = parts[0], .file = parts[1], .first_line = head.first_line};
      document_line line = {document_add_function(target, function), head.line > 0 ? head.line : head.first_line};
      locations[location_count++] = document_add_location(target, 0, 0, &line, 1);
    }
  }
  document_add_sample(target, locations, location_count, values, all, label_count);
}

document_label stack_text_number(document *target, const char *key, int64_t number) {
  return (document_label){.key = document_string(target, key, strlen(key)), .number = number};
}

document_label stack_text_label(document *target, const char *key, const char *value) {
  return (document_label){.key = document_string(target, key, strlen(key)),
                          .text = document_string(target, value, strlen(value))};
}
