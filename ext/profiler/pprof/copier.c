#include "pprof/copier.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/document_key.h"

typedef struct {
  document *target;
  const document *source;
  const copy_plan *plan;
  uint32_t *locations;  // by the source's id: the target's id, or 0 until it is copied
  uint32_t *stacks;     // by the source's number: the target's number plus one, or 0
  uint32_t *label_sets; // likewise
  buffer ids;           // one stack
  buffer children;      // one location's lines, or one sample's labels
} copier;

static uint32_t copy_string(copier *self, uint32_t id) {
  size_t length = 0;
  const char *text = pool_at(&self->source->strings, id, &length);
  return document_string(self->target, text, length);
}

static uint32_t copy_function(copier *self, uint32_t id) {
  document_function function = *(const document_function *)table_at(&self->source->functions, id - 1);
  function.name = copy_string(self, function.name);
  function.file = copy_string(self, function.file);
  return document_add_function(self->target, function);
}

static uint32_t copy_mapping(copier *self, uint32_t id) {
  if (id == 0) return 0;
  document_mapping mapping = *(const document_mapping *)table_at(&self->source->mappings, id - 1);
  mapping.file = copy_string(self, mapping.file);
  mapping.build_id = copy_string(self, mapping.build_id);
  return document_add_mapping(self->target, mapping);
}

static uint32_t copy_location(copier *self, uint32_t id) {
  if (self->locations[id]) return self->locations[id];
  size_t count = 0;
  const document_location *location = document_location_at(self->source, id, &count);
  document_line *lines = document_reserve(self->target, &self->children, count, sizeof *lines);
  if (!lines) return 0;
  for (size_t at = 0; at < count; at++) {
    lines[at] = (document_line){copy_function(self, (uint32_t)location->lines[at].function), location->lines[at].line};
  }
  uint32_t mapping = copy_mapping(self, (uint32_t)location->mapping);
  return self->locations[id] = document_add_location(self->target, mapping, location->address, lines, count);
}

static uint32_t marker(document *target, const char *name) {
  document_function function = {.name = document_string(target, name, strlen(name))};
  return document_add_location(target, 0, 0, &(document_line){.function = document_add_function(target, function)}, 1);
}

static uint32_t copy_shown_frames(copier *self, const uint32_t *given, size_t depth) {
  uint32_t *ids = document_reserve(self->target, &self->ids, depth + 1, sizeof *ids);
  if (!ids) return 0;
  size_t first = depth + 1;
  bool caller_shown = true;
  for (size_t at = depth; at-- > 0;) {
    location_role role = self->plan->roles[given[at] - 1];
    if (role == ROLE_SHOWN || role == ROLE_HIDDEN) caller_shown = role == ROLE_SHOWN;
    if (role == ROLE_ALWAYS || (caller_shown && role != ROLE_NEVER)) ids[--first] = copy_location(self, given[at]);
  }
  if (first > depth) ids[--first] = marker(self->target, "(hidden)");
  return document_add_stack(self->target, ids + first, depth + 1 - first);
}

static uint32_t copy_stack(copier *self, uint32_t stack) {
  size_t depth = 0;
  const uint32_t *given = document_stack_at(self->source, stack, &depth);
  if (self->plan->roles) return copy_shown_frames(self, given, depth);
  size_t kept = depth < self->plan->max_depth ? depth : self->plan->max_depth;
  size_t marker_at = kept < depth ? kept / 2 : kept;
  uint32_t *ids = document_reserve(self->target, &self->ids, kept, sizeof *ids);
  if (!ids) return 0;
  for (size_t at = 0; at < marker_at; at++) ids[at] = copy_location(self, given[at]);
  if (marker_at < kept) ids[marker_at] = marker(self->target, "(truncated)");
  for (size_t at = marker_at + 1; at < kept; at++) ids[at] = copy_location(self, given[depth - kept + at]);
  return document_add_stack(self->target, ids, kept);
}

static int64_t label_number(const document *source, uint32_t label_set, uint32_t key) {
  size_t count = 0;
  const document_label *labels = key ? document_labels_at(source, label_set, &count) : NULL;
  for (size_t at = 0; at < count; at++) {
    if (labels[at].key == key) return labels[at].number;
  }
  return 0;
}

static void copy_sample(copier *self, const document_sample *sample) {
  const copy_plan *plan = self->plan;
  int64_t values[DOCUMENT_MAX_SAMPLE_TYPES];
  bool wanted = plan->keep_zeros;
  for (size_t type = 0; type < self->target->sample_type_count; type++) {
    values[type] = plan->columns[type] < 0 ? label_number(self->source, sample->labels, plan->label_columns[type])
                                           : sample->values[plan->columns[type]];
    wanted = wanted || values[type] != 0;
  }
  if (!wanted) return;
  uint32_t *stack = &self->stacks[sample->stack];
  uint32_t *labels = &self->label_sets[sample->labels];
  if (!*stack) *stack = copy_stack(self, sample->stack) + 1;
  if (!*labels) {
    *labels = label_rules_apply(&plan->labels, self->target, self->source, sample->labels, &self->children) + 1;
  }
  document_add_values(self->target, *stack - 1, *labels - 1, values);
}

static uint32_t *new_id_map(const pool *entries) { return calloc((size_t)pool_count(entries) + 1, sizeof(uint32_t)); }

static bool open_copier(copier *self, document *target, const document *source, const copy_plan *plan) {
  *self = (copier){.target = target,
                   .source = source,
                   .plan = plan,
                   .locations = new_id_map(&source->locations),
                   .stacks = new_id_map(&source->stacks),
                   .label_sets = new_id_map(&source->label_sets)};
  bool opened = self->locations && self->stacks && self->label_sets;
  if (!opened) document_fail(target, OUT_OF_MEMORY);
  return opened;
}

static void close_copier(copier *self) {
  free(self->locations);
  free(self->stacks);
  free(self->label_sets);
  buffer_clear(&self->ids);
  buffer_clear(&self->children);
}

void document_copy(document *target, const document *source, const copy_plan *plan) {
  copier self;
  if (open_copier(&self, target, source, plan)) {
    uint64_t end = (uint64_t)plan->first_sample + plan->sample_count;
    for (uint32_t at = plan->first_sample; at < end && at < source->samples.count && !target->failure; at++) {
      if (!plan->chosen || plan->chosen[at]) copy_sample(&self, table_at(&source->samples, at));
    }
  }
  close_copier(&self);
}

static uint32_t copy_labels(copier *self, uint32_t label_set) {
  size_t count = 0;
  const document_label *given = document_labels_at(self->source, label_set, &count);
  document_label *labels = document_reserve(self->target, &self->children, count, sizeof *labels);
  if (!labels) return 0;
  for (size_t at = 0; at < count; at++) {
    labels[at] = (document_label){copy_string(self, given[at].key), copy_string(self, given[at].text), given[at].number,
                                  copy_string(self, (uint32_t)given[at].unit)};
  }
  return document_add_label_set(self->target, labels, count);
}

void document_copy_keys(document *target, const document *source, document_key *keys, size_t count) {
  const copy_plan whole = {.max_depth = SIZE_MAX};
  copier self;
  bool opened = open_copier(&self, target, source, &whole);
  for (size_t at = 0; opened && at < count && !target->failure; at++) {
    if (keys[at].stack == DOCUMENT_NO_KEY.stack) continue;
    uint32_t *stack = &self.stacks[keys[at].stack];
    uint32_t *labels = &self.label_sets[keys[at].labels];
    if (!*stack) *stack = copy_stack(&self, keys[at].stack) + 1;
    if (!*labels) *labels = copy_labels(&self, keys[at].labels) + 1;
    keys[at] = (document_key){*stack - 1, *labels - 1};
  }
  close_copier(&self);
}
