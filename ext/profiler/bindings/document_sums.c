// The methods that sum a document's samples for reports: see pprof/sums.h. All run with the GVL.
// lib/profiler/report/selection.rb prepares their arguments. Ruby's nil is SUMS_NONE.
#include "bindings/bindings.h"
#include "bindings/document_object.h"
#include "bindings/document_readers.h"
#include "pprof/sums.h"

typedef struct {
  const document *source;
  VALUE arguments[4];
  sums_input input;
  buffer groups;
  buffer keys;
  buffer columns;
  buffer by_sample;
  table rows;
  pool label_sets;
} summing;

static void check_memory(bool enough) {
  if (!enough) rb_raise(rb_path2class("Profiler::Error"), OUT_OF_MEMORY);
}

static uint32_t *reserve(buffer *room, size_t count) {
  uint32_t *numbers = buffer_reserve(room, (count + 1) * sizeof *numbers);
  check_memory(numbers != NULL);
  return numbers;
}

static size_t length_of(VALUE list) {
  Check_Type(list, T_ARRAY);
  return (size_t)RARRAY_LEN(list);
}

// Reads the first `count` entries of the list. Each must be nil or less than `limit`.
static const uint32_t *read_numbers(buffer *room, VALUE list, size_t count, size_t limit) {
  Check_Type(list, T_ARRAY);
  uint32_t *numbers = reserve(room, count);
  for (size_t at = 0; at < count; at++) {
    VALUE entry = rb_ary_entry(list, (long)at);
    numbers[at] = NIL_P(entry) ? SUMS_NONE : NUM2UINT(entry);
    if (!NIL_P(entry) && numbers[at] >= limit) rb_raise(rb_eIndexError, "%u is out of range", numbers[at]);
  }
  return numbers;
}

static void read_input(summing *job) {
  const document *source = job->source;
  sums_input *input = &job->input;
  *input = (sums_input){.source = source, .column_count = length_of(job->arguments[2])};
  input->groups = read_numbers(&job->groups, job->arguments[0], source->samples.count, SUMS_NONE);
  input->columns = read_numbers(&job->columns, job->arguments[2], input->column_count, SUMS_NONE);
  for (size_t at = 0; at < input->column_count; at++) {
    if (input->columns[at] >= source->sample_type_count) rb_raise(rb_eIndexError, "no such sample type");
  }
  if (NIL_P(job->arguments[1])) return;
  size_t frames = sums_frame_count(source);
  input->keys = read_numbers(&job->keys, job->arguments[1], frames, frames);
}

static VALUE number_or_nil(uint32_t number) { return number == SUMS_NONE ? Qnil : UINT2NUM(number); }

static VALUE numbers_by_sample(const summing *job) {
  const uint32_t *numbers = (const uint32_t *)job->by_sample.bytes;
  VALUE result = rb_ary_new_capa(job->source->samples.count);
  for (uint32_t at = 0; at < job->source->samples.count; at++) rb_ary_push(result, number_or_nil(numbers[at]));
  return result;
}

static VALUE run_sites(VALUE data) {
  summing *job = (summing *)data;
  read_input(job);
  uint32_t *by_sample = reserve(&job->by_sample, job->source->samples.count);
  check_memory(sums_by_site(&job->input, RTEST(job->arguments[3]), &job->rows, by_sample));
  VALUE sites = rb_ary_new_capa(job->rows.count);
  for (uint32_t at = 0; at < job->rows.count; at++) {
    const sums_site *site = table_at(&job->rows, at);
    rb_ary_push(sites, rb_ary_new_from_args(5, UINT2NUM(site->group), number_or_nil(site->frame),
                                            number_or_nil(site->callee), number_or_nil(site->leaf),
                                            document_readers_numbers(site->values, job->input.column_count)));
  }
  return rb_assoc_new(sites, numbers_by_sample(job));
}

static VALUE run_tally(VALUE data) {
  summing *job = (summing *)data;
  Check_Type(job->arguments[1], T_ARRAY);
  read_input(job);
  check_memory(sums_by_key(&job->input, &job->rows));
  size_t count = job->input.column_count;
  VALUE rows = rb_ary_new_capa(job->rows.count);
  for (uint32_t at = 0; at < job->rows.count; at++) {
    const sums_row *row = table_at(&job->rows, at);
    rb_ary_push(rows, rb_ary_new_from_args(
                          5, UINT2NUM(row->group), UINT2NUM(row->frame), document_readers_numbers(row->values, count),
                          document_readers_numbers(row->values + count, count), ULL2NUM(row->largest_sample)));
  }
  return rows;
}

static VALUE run_label_groups(VALUE data) {
  summing *job = (summing *)data;
  size_t key_count = length_of(job->arguments[0]);
  const uint32_t *keys = read_numbers(&job->keys, job->arguments[0], key_count, SUMS_NONE);
  uint32_t *by_sample = reserve(&job->by_sample, job->source->samples.count);
  check_memory(sums_label_sets(job->source, keys, key_count, &job->label_sets, by_sample));
  VALUE sets = document_readers_label_sets(job->source, &job->label_sets);
  return rb_assoc_new(sets, numbers_by_sample(job));
}

static VALUE end_summing(VALUE data) {
  summing *job = (summing *)data;
  buffer_clear(&job->groups);
  buffer_clear(&job->keys);
  buffer_clear(&job->columns);
  buffer_clear(&job->by_sample);
  table_clear(&job->rows);
  pool_clear(&job->label_sets);
  return Qnil;
}

static VALUE run(VALUE self, VALUE (*step)(VALUE), summing job) {
  job.source = document_object_get(self);
  VALUE result = rb_ensure(step, (VALUE)&job, end_summing, (VALUE)&job);
  RB_GC_GUARD(self);
  return result;
}

static VALUE sites(VALUE self, VALUE groups, VALUE keys, VALUE columns, VALUE leaves) {
  return run(self, run_sites, (summing){.arguments = {groups, keys, columns, leaves}});
}

static VALUE tally(VALUE self, VALUE groups, VALUE keys, VALUE columns) {
  return run(self, run_tally, (summing){.arguments = {groups, keys, columns}});
}

static VALUE label_groups(VALUE self, VALUE keys) {
  return run(self, run_label_groups, (summing){.arguments = {keys}});
}

void document_sums_define(VALUE document_class) {
  rb_define_method(document_class, "sites", sites, 4);
  rb_define_method(document_class, "tally", tally, 3);
  rb_define_method(document_class, "label_groups", label_groups, 1);
}
