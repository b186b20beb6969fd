#include "export/memory_comment.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "platform/clock.h"
#include "pprof/document.internal.h"

#undef snprintf // Ruby's headers replace it with their own version

enum { FIELD_BYTES = 64 };

typedef struct {
  buffer bytes;
  bool has_failed;
} text;

static void append(text *self, const char *before, int64_t number) {
  char field[FIELD_BYTES];
  int length = snprintf(field, sizeof field, "%s%" PRId64, before, number);
  self->has_failed |= !buffer_append(&self->bytes, field, length);
}

static void append_pair(text *self, const char *name, int64_t first, int64_t second) {
  char before[FIELD_BYTES / 2];
  (void)snprintf(before, sizeof before, " %s=", name);
  append(self, before, first);
  append(self, ",", second);
}

static void append_rss(text *self, const rss_series *rss) {
  append_pair(self, "rss", rss->first.bytes, rss->last.bytes);
  append(self, " peak=", rss->peak_bytes);
  const char *before = " readings=";
  for (const rss_reading *each = rss->slices; each < rss->slices + rss->slice_count; each++) {
    if (each->bytes == 0) continue;
    append(self, before, (each->at_ns - rss->first.at_ns) / MICROSECOND_NS);
    append(self, ",", each->bytes / 1024);
    before = ",";
  }
}

// The variance of a large sum would not fit in 64 bits, so this writes its square root.
static void append_error(text *self, const char *type, sampling_error error) {
  append_pair(self, type, (int64_t)__builtin_sqrt(error.variance), (int64_t)sampling_error_weight(error));
}

void memory_comment_add(document *target, const recording *window, const char *(*type_name)(value_type)) {
  text comment = {0};
  append(&comment, "#memory pid=", getpid());
  append(&comment, " session=", window->session_epoch_ns);
  append_pair(&comment, "time", window->started_epoch_ns, window->ended_ns - window->started_ns);
  const heap_snapshot *live = window->live_heap;
  if (live) append_pair(&comment, "objects", live->before.objects, live->size.objects);
  if (live && !window->lacks_blocks) append_pair(&comment, "malloc", live->before.blocks, live->size.blocks);
  for (int value = 0; live && value < HEAP_VALUE_COUNT; value++) {
    append_error(&comment, type_name(VALUE_INUSE_OBJECTS + value), live->errors[value]);
  }
  if (recording_has(window, VALUE_ALLOC_OBJECTS)) {
    append_error(&comment, type_name(VALUE_ALLOC_OBJECTS), window->objects_error);
    append_error(&comment, type_name(VALUE_ALLOC_SPACE), window->space_error);
  }
  if (window->rss.first.bytes > 0) append_rss(&comment, &window->rss);
  if (comment.has_failed || !buffer_append(&comment.bytes, "", 1)) {
    document_fail(target, OUT_OF_MEMORY);
  } else {
    document_add_comment(target, (const char *)comment.bytes.bytes);
  }
  buffer_clear(&comment.bytes);
  if (window->lacks_blocks) document_add_comment(target, "not measured: malloc");
}
