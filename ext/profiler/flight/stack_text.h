// Reads stacks and labels as text, from a thread that does not have the GVL and may never get it.
// All reads run in the sandbox (platform/sandbox.h), and call only Ruby functions that return existing Strings.
#pragma once

#include "platform/vm_stack.h"
#include "pprof/document.h"

// These limit the innermost frames that are kept, and the labels that a caller can add to a sample.
enum { STACK_TEXT_DEPTH = 256, STACK_TEXT_OWN_LABELS = 8 };

typedef struct {
  // The caller sets what to read: a thread, a fiber of that thread, or frames that were copied earlier.
  vm_thread thread;
  vm_fiber fiber;
  const raw_frame *copied;
  int copied_count;

  bool is_helper;  // the thread is one of the profiler's; this can be wrong during a compaction
  bool is_current; // the thread is running this fiber
  uint64_t hash;   // equal for equal stacks; 0 without frames
  size_t start, end;
} stack_text;

// Runs in the child, inside fork.
void stack_text_forget_parent(void);

// Reads the stacks, and leaves out whatever cannot be read. Call it on a native thread that Ruby does not know. The
// text is valid until `stack_text_release`, and other callers block until then.
void stack_text_read(stack_text *stacks, int count);
// Adds a sample with at most `depth` frames, the thread's name, the program's labels, and `labels`.
void stack_text_add_sample(const stack_text *self, document *target, int depth, const int64_t *values,
                           const document_label *labels, size_t label_count);
void stack_text_release(void);

document_label stack_text_label(document *target, const char *key, const char *value);
document_label stack_text_number(document *target, const char *key, int64_t number);
