// Reads a profile from stdin, then decodes, copies and encodes it over and over, failing a later allocation each time.
// Every run must say "out of memory" or give the right bytes. Prints how many runs failed.
// Link with --wrap for malloc, calloc and realloc.
#include "pprof/copier.h"
#include "pprof/decoder.h"
#include "pprof/encoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *bytes, size_t size);

static long allocations_left = -1;

static bool fails(void) { return allocations_left-- == 0; }

void *__wrap_malloc(size_t size) { return fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return fails() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *bytes, size_t size) { return fails() ? NULL : __real_realloc(bytes, size); }

static void copy_all(document *target, const document *source) {
  copy_plan plan = {.sample_count = UINT32_MAX, .max_depth = 3};
  label_rules_init(&plan.labels);
  document_add_sample_type(target, "type", "unit");
  document_add_comment(target, "not UTF-8: \xFF");
  for (uint32_t key = 0; key < pool_count(&source->strings); key++) {
    label_rules_set(&plan.labels, target, (label_rule){key, 1, NUMBERS_HEX, UINT32_MAX});
  }
  label_rules_replace(&plan.labels, target, 1, 1, 1);
  label_rules_add(&plan.labels, target, (document_label){.key = 2, .number = 1});
  document_copy(target, source, &plan);
  label_rules_clear(&plan.labels);
}

static bool succeeded(const document *result) {
  if (result && result->failure && strcmp(result->failure, OUT_OF_MEMORY) != 0) abort();
  return result && !result->failure;
}

static bool run(const uint8_t *input, size_t length, buffer *output) {
  document *source = document_new();
  document *target = document_new();
  if (source) document_decode(source, input, length);
  if (succeeded(source) && target) copy_all(target, source);
  bool done = succeeded(source) && succeeded(target) && document_encode(target, output);
  document_free(source);
  document_free(target);
  return done;
}

int main(void) {
  static uint8_t input[1 << 20];
  size_t length = fread(input, 1, sizeof input, stdin);
  buffer expected = {0};
  if (!run(input, length, &expected)) abort();

  long failures = 0;
  for (long limit = 0; allocations_left < 0; limit++) {
    buffer output = {0};
    allocations_left = limit;
    if (!run(input, length, &output)) {
      failures++;
    } else if (output.length != expected.length || memcmp(output.bytes, expected.bytes, output.length) != 0) {
      abort();
    }
    buffer_clear(&output);
  }
  buffer_clear(&expected);
  printf("%ld\n", failures);
  return 0;
}
