// The methods that make a new document out of others. All run with the GVL, except where the name says otherwise.
// lib/profiler/profile/documents/copy.rb prepares their arguments.
#include "bindings/bindings.h"
#include "bindings/document_object.h"
#include "pprof/copier.h"

#include <ruby/thread.h>

static long size_of(VALUE list) {
  Check_Type(list, T_ARRAY);
  return RARRAY_LEN(list);
}

static VALUE item(VALUE list, long at) { return at < size_of(list) ? RARRAY_AREF(list, at) : Qnil; }

static uint32_t intern(document *target, VALUE text) {
  Check_Type(text, T_STRING);
  return document_string(target, RSTRING_PTR(text), (size_t)RSTRING_LEN(text));
}

static document_value_type value_type(document *target, VALUE pair) {
  uint32_t type = intern(target, item(pair, 0));
  return (document_value_type){.type = type, .unit = intern(target, item(pair, 1))};
}

static VALUE create(RB_UNUSED_VAR(VALUE klass), VALUE types) {
  VALUE object = document_object_wrap(document_new());
  document *target = document_object_get(object);
  for (long at = 0; at < size_of(types); at++) {
    document_add_sample_type_ids(target, value_type(target, item(types, at)));
  }
  document_object_settle(object);
  return object;
}

// No other thread may have a reference to `self` yet.
static VALUE describe(VALUE self, VALUE default_type, VALUE period, VALUE window, VALUE comments) {
  document *target = document_object_get(self);
  target->default_sample_type = intern(target, default_type);
  target->period_type = value_type(target, period);
  target->period = NUM2LL(item(period, 2));
  document_set_window(target, NUM2LL(item(window, 0)), NUM2LL(item(window, 1)));
  for (long at = 0; at < size_of(comments); at++) document_add_comment_id(target, intern(target, item(comments, at)));
  document_object_settle(self);
  return self;
}

typedef struct {
  document *target;
  const document *source;
  VALUE rules;
  VALUE added;
  VALUE selection;
  buffer chosen;
  buffer roles;
  copy_plan plan;
} copying;

static void read_rule(copying *job, VALUE row) {
  label_rule rule = {.source_key = NUM2UINT(item(row, 0)),
                     .target_key = intern(job->target, item(row, 1)),
                     .numbers = NUM2UINT(item(row, 2)),
                     .max_bytes = NUM2UINT(item(row, 3))};
  label_rules_set(&job->plan.labels, job->target, rule);
  VALUE replacements = item(row, 4);
  for (long at = 0; at < size_of(replacements); at++) {
    VALUE pair = item(replacements, at);
    uint32_t text = intern(job->target, item(pair, 1));
    label_rules_replace(&job->plan.labels, job->target, rule.source_key, NUM2UINT(item(pair, 0)), text);
  }
}

static void read_added_label(copying *job, VALUE pair) {
  document_label label = {.key = intern(job->target, item(pair, 0))};
  VALUE value = item(pair, 1);
  if (RB_INTEGER_TYPE_P(value)) {
    label.number = NUM2LL(value);
  } else {
    label.text = intern(job->target, value);
    if (!label.text) return; // pprof cannot store an empty label value
  }
  label_rules_add(&job->plan.labels, job->target, label);
}

// Returns one byte for each entry of the list: the entry's role if `roles` is set, or else whether the entry is truthy.
// Returns NULL if the list is nil.
static const uint8_t *read_bytes(copying *job, buffer *room, VALUE list, size_t count, bool roles) {
  uint8_t *bytes = NIL_P(list) ? NULL : document_reserve(job->target, room, count + 1, 1);
  for (size_t at = 0; bytes && at < count; at++) {
    VALUE entry = item(list, (long)at);
    bytes[at] = roles ? (uint8_t)NUM2UINT(entry) : RTEST(entry);
  }
  return bytes;
}

enum { BRIEF_SAMPLE_COUNT = 128 };

static void *copy_without_gvl(void *data) {
  copying *job = data;
  document_copy(job->target, job->source, &job->plan);
  return NULL;
}

static VALUE run_copying(VALUE data) {
  copying *job = (copying *)data;
  for (long at = 0; at < size_of(job->rules); at++) read_rule(job, item(job->rules, at));
  for (long at = 0; at < size_of(job->added); at++) read_added_label(job, item(job->added, at));
  job->plan.chosen = read_bytes(job, &job->chosen, item(job->selection, 4), job->source->samples.count, false);
  job->plan.roles = read_bytes(job, &job->roles, item(job->selection, 5), pool_count(&job->source->locations), true);
  document_object_run(copy_without_gvl, job, job->source->samples.count <= BRIEF_SAMPLE_COUNT);
  return Qnil;
}

static VALUE end_copying(VALUE data) {
  copying *job = (copying *)data;
  label_rules_clear(&job->plan.labels);
  buffer_clear(&job->chosen);
  buffer_clear(&job->roles);
  return Qnil;
}

// No other thread may have a reference to `self` yet.
static VALUE append(VALUE self, VALUE source, VALUE columns, VALUE selection, VALUE rules, VALUE added) {
  copying job = {document_object_get(self),
                 document_object_get(source),
                 rules,
                 added,
                 selection,
                 .plan = {.first_sample = NUM2UINT(item(selection, 0)),
                          .sample_count = NUM2UINT(item(selection, 1)),
                          .max_depth = NUM2UINT(item(selection, 2)),
                          .keep_zeros = RTEST(item(selection, 3))}};
  for (size_t type = 0; type < job.target->sample_type_count; type++) {
    VALUE column = item(columns, (long)type);
    bool is_label = RB_TYPE_P(column, T_ARRAY); // it holds the string id of the label's key
    if (is_label) job.plan.label_columns[type] = NUM2UINT(item(column, 0));
    job.plan.columns[type] = NIL_P(column) || is_label ? -1 : NUM2INT(column);
    if (job.plan.columns[type] >= (int)job.source->sample_type_count) rb_raise(rb_eIndexError, "no such sample type");
  }
  label_rules_init(&job.plan.labels);
  rb_ensure(run_copying, (VALUE)&job, end_copying, (VALUE)&job);
  RB_GC_GUARD(source);
  document_object_settle(self);
  return self;
}

void document_writers_define(VALUE document_class) {
  rb_define_singleton_method(document_class, "create", create, 1);
  rb_define_method(document_class, "describe", describe, 4);
  rb_define_method(document_class, "append", append, 5);
}
