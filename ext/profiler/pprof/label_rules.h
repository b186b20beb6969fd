// How labels change when samples are copied from one document to another. A key without a rule is dropped.
// Needs no GVL. When memory runs out, the target document fails.
#pragma once

#include "pprof/document.internal.h"

typedef enum { NUMBERS_KEEP, NUMBERS_DROP, NUMBERS_SIGNED, NUMBERS_UNSIGNED, NUMBERS_HEX, NUMBERS_ONE } number_style;

typedef struct {
  uint32_t source_key; // a string id of the source
  uint32_t target_key; // a string id of the target
  uint32_t numbers;    // number_style: SIGNED, UNSIGNED and HEX turn a number into text; ONE makes each of them 1
  uint32_t max_bytes;  // longer text is cut between characters
} label_rule;

typedef struct {
  table rules;        // label_rule
  table replacements; // a source key and text -> the target's text
  buffer added;       // document_label, in the target's string ids, put on every sample
} label_rules;

void label_rules_init(label_rules *self);
void label_rules_clear(label_rules *self);

void label_rules_set(label_rules *self, document *target, label_rule rule);
// A `target_text` of 0 drops the label.
void label_rules_replace(label_rules *self, document *target, uint32_t source_key, uint32_t source_text,
                         uint32_t target_text);
void label_rules_add(label_rules *self, document *target, document_label label);

// Puts the source's label set into the target and returns its number there. `room` is working space.
uint32_t label_rules_apply(const label_rules *self, document *target, const document *source, uint32_t label_set,
                           buffer *room);
