// A libFuzzer target for the pprof reader: `rake fuzz`. Whatever it accepts must also survive a copy, be written,
// and read back with the same totals.
#include "pprof/copier.h"
#include "pprof/decoder.h"
#include "pprof/encoder.h"

#include <stdlib.h>
#include <string.h>

static void expect(bool condition) {
  if (!condition) abort();
}

static void expect_same_totals(const document *left, const document *right) {
  expect(!document_failed(right) && memcmp(left->totals, right->totals, sizeof left->totals) == 0);
}

static void check_copy(const document *source, size_t max_depth) {
  document *target = document_new();
  copy_plan plan = {.sample_count = UINT32_MAX, .max_depth = max_depth};
  label_rules_init(&plan.labels);
  for (size_t type = 0; type < source->sample_type_count; type++) {
    document_add_sample_type(target, "type", "unit");
    plan.columns[type] = (int)type;
  }
  for (uint32_t key = 0; key < pool_count(&source->strings); key++) {
    label_rules_set(&plan.labels, target, (label_rule){key, 1, key % (NUMBERS_HEX + 1), key % 7});
  }
  document_copy(target, source, &plan);
  expect_same_totals(source, target);
  label_rules_clear(&plan.labels);
  document_free(target);
}

static void check_round_trip(const document *source) {
  buffer bytes = {0};
  expect(document_encode(source, &bytes));
  document *again = document_new();
  document_decode(again, bytes.bytes, bytes.length);
  expect_same_totals(source, again);
  expect(again->samples.count == source->samples.count);
  document_free(again);
  buffer_clear(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  document *source = document_new();
  document_decode(source, bytes, length);
  if (!document_failed(source)) {
    check_copy(source, length % 5);
    check_round_trip(source);
  }
  document_free(source);
  return 0;
}
