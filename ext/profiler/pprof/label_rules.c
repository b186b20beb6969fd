#include "pprof/label_rules.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  uint32_t source_key;
  uint32_t source_text;
  uint32_t target_text;
} replacement;

void label_rules_init(label_rules *self) {
  *self = (label_rules){0};
  table_init(&self->rules, offsetof(label_rule, target_key), sizeof(label_rule), TABLE_NONE);
  table_init(&self->replacements, offsetof(replacement, target_text), sizeof(replacement), TABLE_NONE);
}

void label_rules_clear(label_rules *self) {
  table_clear(&self->rules);
  table_clear(&self->replacements);
  buffer_clear(&self->added);
}

static void *entry_for(table *entries, document *target, const void *key) {
  uint32_t index = table_intern(entries, key);
  if (index != TABLE_NONE) return table_at(entries, index);
  document_fail(target, OUT_OF_MEMORY);
  return NULL;
}

void label_rules_set(label_rules *self, document *target, label_rule rule) {
  label_rule *entry = entry_for(&self->rules, target, &rule);
  if (entry) *entry = rule;
}

void label_rules_replace(label_rules *self, document *target, uint32_t source_key, uint32_t source_text,
                         uint32_t target_text) {
  replacement given = {source_key, source_text, target_text};
  replacement *entry = entry_for(&self->replacements, target, &given);
  if (entry) *entry = given;
}

void label_rules_add(label_rules *self, document *target, document_label label) {
  if (!buffer_append(&self->added, &label, sizeof label)) document_fail(target, OUT_OF_MEMORY);
}

static uint32_t copy_text(document *target, const document *source, uint32_t id, size_t max_bytes) {
  size_t length = 0;
  const char *text = pool_at(&source->strings, id, &length);
  return document_string(target, text, length > max_bytes ? utf8_valid_length(text, max_bytes) : length);
}

static uint32_t number_as_text(document *target, int64_t number, number_style style) {
  char text[sizeof "-9223372036854775808"];
  int length = 0;
  if (style == NUMBERS_SIGNED) length = snprintf(text, sizeof text, "%" PRId64, number);
  if (style == NUMBERS_UNSIGNED) length = snprintf(text, sizeof text, "%" PRIu64, (uint64_t)number);
  if (style == NUMBERS_HEX) length = snprintf(text, sizeof text, "%016" PRIx64, (uint64_t)number);
  return document_string(target, text, (size_t)length);
}

// False if the label is dropped.
static bool rewrite(const label_rules *self, document *target, const document *source, document_label *label) {
  uint32_t index = table_find(&self->rules, &label->key);
  if (index == TABLE_NONE) return false;
  const label_rule *rule = table_at(&self->rules, index);
  document_label given = *label;
  *label = (document_label){.key = rule->target_key};
  if (given.text) {
    index = table_find(&self->replacements, &(replacement){given.key, given.text, 0});
    label->text = index == TABLE_NONE ? copy_text(target, source, given.text, rule->max_bytes)
                                      : ((const replacement *)table_at(&self->replacements, index))->target_text;
  } else if (rule->numbers == NUMBERS_KEEP) {
    label->number = given.number;
    label->unit = copy_text(target, source, (uint32_t)given.unit, SIZE_MAX);
    return true;
  } else if (rule->numbers == NUMBERS_ONE) {
    label->number = 1;
    return true;
  } else {
    label->text = number_as_text(target, given.number, rule->numbers);
  }
  return label->text != 0;
}

uint32_t label_rules_apply(const label_rules *self, document *target, const document *source, uint32_t label_set,
                           buffer *room) {
  size_t given_count = 0;
  const document_label *given = document_labels_at(source, label_set, &given_count);
  size_t count = self->added.length / sizeof(document_label);
  document_label *labels = document_reserve(target, room, count + given_count, sizeof *labels);
  if (!labels) return 0;
  for (size_t at = 0; at < count; at++) labels[at] = ((const document_label *)self->added.bytes)[at];
  for (size_t at = 0; at < given_count; at++) {
    labels[count] = given[at];
    if (rewrite(self, target, source, &labels[count])) count++;
  }
  return document_add_label_set(target, labels, count);
}
