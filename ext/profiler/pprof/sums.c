#include "pprof/sums.h"

#include <stdlib.h>

typedef struct {
  const document *source;
  uint32_t *first_frames; // by location id less one, with one more entry for the end
  buffer frames;          // one stack
} stack_reader;

static size_t frames_in(const document *source, uint32_t location) {
  size_t lines = 0;
  document_location_at(source, location, &lines);
  return lines ? lines : 1;
}

size_t sums_frame_count(const document *source) {
  size_t count = 0;
  for (uint32_t id = 1; id <= pool_count(&source->locations); id++) count += frames_in(source, id);
  return count;
}

static bool open_reader(stack_reader *self, const document *source) {
  uint32_t count = pool_count(&source->locations);
  *self = (stack_reader){.source = source, .first_frames = calloc((size_t)count + 1, sizeof(uint32_t))};
  if (!self->first_frames) return false;
  for (uint32_t at = 0; at < count; at++) {
    self->first_frames[at + 1] = self->first_frames[at] + (uint32_t)frames_in(source, at + 1);
  }
  return true;
}

static void close_reader(stack_reader *self) {
  free(self->first_frames);
  buffer_clear(&self->frames);
}

// The stack's frames, leaf first, until the next call. NULL when out of memory.
static const uint32_t *read_stack(stack_reader *self, uint32_t stack, size_t *count) {
  size_t depth = 0;
  const uint32_t *ids = document_stack_at(self->source, stack, &depth);
  const uint32_t *first = self->first_frames;
  size_t size = 1;
  for (size_t at = 0; at < depth; at++) size += first[ids[at]] - first[ids[at] - 1];
  uint32_t *frames = buffer_reserve(&self->frames, size * sizeof *frames);
  *count = 0;
  for (size_t at = 0; frames && at < depth; at++) {
    for (uint32_t frame = first[ids[at] - 1]; frame < first[ids[at]]; frame++) frames[(*count)++] = frame;
  }
  return frames;
}

static void add_columns(int64_t *sums, const sums_input *input, const document_sample *sample) {
  for (size_t at = 0; at < input->column_count; at++) sums[at] += sample->values[input->columns[at]];
}

static bool find_site(const sums_input *input, stack_reader *reader, uint32_t stack, bool leaves, sums_site *site) {
  size_t depth = 0;
  const uint32_t *frames = read_stack(reader, stack, &depth);
  if (!frames) return false;
  size_t at = 0;
  while (at < depth && input->keys[frames[at]] == SUMS_NONE) at++;
  if (at < depth) site->frame = frames[at];
  if (at < depth && at > 0) site->callee = frames[at - 1];
  if (leaves && depth > 0) site->leaf = frames[0];
  return true;
}

bool sums_by_site(const sums_input *input, bool leaves, table *result, uint32_t *site_by_sample) {
  table_init(result, sizeof(sums_site), sizeof(sums_site) + (input->column_count * sizeof(int64_t)), TABLE_NONE);
  stack_reader reader;
  bool ok = open_reader(&reader, input->source);
  for (uint32_t at = 0; ok && at < input->source->samples.count; at++) {
    site_by_sample[at] = SUMS_NONE;
    if (input->groups[at] == SUMS_NONE) continue;
    const document_sample *sample = table_at(&input->source->samples, at);
    sums_site site = {input->groups[at], SUMS_NONE, SUMS_NONE, SUMS_NONE};
    bool found = !input->keys || find_site(input, &reader, sample->stack, leaves, &site);
    if (found) site_by_sample[at] = table_intern(result, &site);
    ok = site_by_sample[at] != TABLE_NONE;
    if (ok) add_columns(((sums_site *)table_at(result, site_by_sample[at]))->values, input, sample);
  }
  close_reader(&reader);
  return ok;
}

typedef struct {
  const sums_input *input;
  table *rows;
  stack_reader reader;
  uint32_t *recent_rows; // by key: its latest row plus one, which spares most lookups
} tally;

static sums_row *row_for(tally *self, uint32_t group, uint32_t frame) {
  uint32_t key = self->input->keys[frame];
  uint32_t *recent = &self->recent_rows[key];
  if (!*recent || ((sums_row *)table_at(self->rows, *recent - 1))->group != group) {
    *recent = table_intern(self->rows, (uint32_t[]){group, key}) + 1;
    if (!*recent) return NULL;
  }
  sums_row *row = table_at(self->rows, *recent - 1);
  if (!row->last_sample) row->frame = frame;
  return row;
}

// It only ranks samples, so it may stop at the largest number.
static uint64_t size_of(const sums_input *input, const document_sample *sample) {
  uint64_t size = 0;
  for (size_t at = 0; at < input->column_count; at++) {
    if (__builtin_add_overflow(size, (uint64_t)llabs(sample->values[input->columns[at]]), &size)) return UINT64_MAX;
  }
  return size;
}

static void add_own(sums_row *row, const sums_input *input, const document_sample *sample, uint32_t frame) {
  add_columns(row->values, input, sample);
  uint64_t size = size_of(input, sample);
  if (size <= row->largest_own) return;
  row->largest_own = size;
  row->frame = frame;
}

static bool add_sample(tally *self, uint32_t index) {
  const sums_input *input = self->input;
  const document_sample *sample = table_at(&input->source->samples, index);
  uint64_t size = size_of(input, sample);
  if (size == 0) return true;
  size_t depth = 0;
  const uint32_t *frames = read_stack(&self->reader, sample->stack, &depth);
  bool owned = false;
  for (size_t at = 0; at < depth; at++) {
    if (input->keys[frames[at]] == SUMS_NONE) continue;
    sums_row *row = row_for(self, input->groups[index], frames[at]);
    if (!row) return false;
    if (!owned) add_own(row, input, sample, frames[at]);
    owned = true;
    if (row->last_sample == index + 1) continue;
    row->last_sample = index + 1;
    add_columns(row->values + input->column_count, input, sample);
    if (size <= row->largest) continue;
    row->largest = size;
    row->largest_sample = index;
  }
  return frames != NULL;
}

bool sums_by_key(const sums_input *input, table *result) {
  size_t size = sizeof(sums_row) + (2 * input->column_count * sizeof(int64_t));
  table_init(result, offsetof(sums_row, frame), size, TABLE_NONE);
  tally self = {input, result, .recent_rows = calloc(sums_frame_count(input->source) + 1, sizeof(uint32_t))};
  bool ok = open_reader(&self.reader, input->source) && self.recent_rows;
  for (uint32_t at = 0; ok && at < input->source->samples.count; at++) {
    ok = input->groups[at] == SUMS_NONE || add_sample(&self, at);
  }
  close_reader(&self.reader);
  free(self.recent_rows);
  return ok;
}

static bool is_among(uint32_t key, const uint32_t *keys, size_t count) {
  for (size_t at = 0; at < count; at++) {
    if (keys[at] == key) return true;
  }
  return false;
}

bool sums_label_sets(const document *source, const uint32_t *keys, size_t key_count, pool *result,
                     uint32_t *set_by_sample) {
  pool_init(result, TABLE_NONE, SIZE_MAX);
  uint32_t *numbers = calloc((size_t)pool_count(&source->label_sets) + 1, sizeof *numbers);
  buffer kept = {0};
  bool ok = numbers != NULL;
  for (uint32_t set = 0; ok && set < pool_count(&source->label_sets); set++) {
    size_t count = 0;
    const document_label *labels = document_labels_at(source, set, &count);
    kept.length = 0;
    for (size_t at = 0; ok && at < count; at++) {
      if (is_among(labels[at].key, keys, key_count)) ok = buffer_append(&kept, &labels[at], sizeof *labels);
    }
    numbers[set] = pool_intern(result, kept.bytes, kept.length);
    ok = ok && numbers[set] != TABLE_NONE;
  }
  for (uint32_t at = 0; ok && at < source->samples.count; at++) {
    set_by_sample[at] = numbers[((const document_sample *)table_at(&source->samples, at))->labels];
  }
  buffer_clear(&kept);
  free(numbers);
  return ok;
}
