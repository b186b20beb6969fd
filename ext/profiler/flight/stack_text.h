// Reads stacks and labels as text, from a thread that does not have the GVL and may never get it.
// All reading is done in platform/sandbox.h, with functions of Ruby's that only return Strings which already exist.
#pragma once

#include "platform/vm_stack.h"
#include "pprof/document.h"

// The innermost frames that are kept, and the labels that a caller can add to a sample.
enum { STACK_TEXT_DEPTH = 256, STACK_TEXT_OWN_LABELS = 8 };

typedef struct {
  // What to read: a thread, a fiber of that thread, or else frames that were copied earlier.
  vm_thread thread;
  vm_fiber fiber;
  const raw_frame *copied;
  int copied_count;

  bool is_helper;  // a thread of the profiler's own; during a compaction this can be wrong
  bool is_current; // the fiber is the one that its thread runs
  uint64_t hash;   // equal for equal stacks; 0 without frames
  size_t start, end;
} stack_text;

// At load.
void stack_text_init(void);
// Inside fork.
void stack_text_forget_parent(void);

// On a thread that Ruby does not know. The text lasts until `stack_text_release`, and other readers wait for that.
// What cannot be read is left out.
void stack_text_read(stack_text *stacks, int count);
// Adds a sample with at most `depth` frames, the thread's name, the program's labels, and `labels`.
void stack_text_add_sample(const stack_text *self, document *target, int depth, const int64_t *values,
                           const document_label *labels, size_t label_count);
void stack_text_release(void);

document_label stack_text_label(document *target, const char *key, const char *value);
document_label stack_text_number(document *target, const char *key, int64_t number);
