// The methods that turn a document's tables into Ruby arrays. All run with the GVL.
#include "bindings/document_readers.h"
#include "bindings/document_object.h"
#include "pprof/document.internal.h"

static VALUE text(const document *source, uint32_t id) {
  size_t length = 0;
  const char *bytes = pool_at(&source->strings, id, &length);
  return rb_obj_freeze(rb_utf8_str_new(bytes, (long)length));
}

static VALUE header(VALUE self) {
  const document *source = document_object_get(self);
  VALUE types = rb_ary_new();
  for (size_t at = 0; at < source->sample_type_count; at++) {
    document_value_type type = source->sample_types[at];
    rb_ary_push(types, rb_assoc_new(text(source, type.type), text(source, type.unit)));
  }
  // A file may name one long comment many times.
  VALUE seen = rb_hash_new();
  VALUE comments = rb_ary_new();
  size_t count = 0;
  const uint32_t *ids = document_comments(source, &count);
  for (size_t at = 0; at < count; at++) {
    VALUE id = UINT2NUM(ids[at]);
    if (NIL_P(rb_hash_lookup(seen, id))) rb_hash_aset(seen, id, text(source, ids[at]));
    rb_ary_push(comments, rb_hash_lookup(seen, id));
  }
  VALUE period = rb_ary_new_from_args(3, text(source, source->period_type.type), text(source, source->period_type.unit),
                                      LL2NUM(source->period));
  VALUE window = rb_assoc_new(LL2NUM(source->start_epoch_ns), LL2NUM(source->duration_ns));
  return rb_ary_new_from_args(5, types, text(source, source->default_sample_type), period, window, comments);
}

VALUE document_readers_numbers(const int64_t *values, size_t count) {
  VALUE result = rb_ary_new_capa((long)count);
  for (size_t at = 0; at < count; at++) rb_ary_push(result, LL2NUM(values[at]));
  return result;
}

static VALUE totals(VALUE self) {
  const document *source = document_object_get(self);
  return document_readers_numbers(source->totals, source->sample_type_count);
}

static VALUE sample_count(VALUE self) { return UINT2NUM(document_object_get(self)->samples.count); }

static VALUE strings(VALUE self) {
  const document *source = document_object_get(self);
  VALUE result = rb_ary_new_capa(pool_count(&source->strings));
  for (uint32_t id = 0; id < pool_count(&source->strings); id++) rb_ary_push(result, text(source, id));
  return result;
}

static VALUE string_id(VALUE self, VALUE wanted) {
  const document *source = document_object_get(self);
  Check_Type(wanted, T_STRING);
  for (uint32_t id = 0; id < pool_count(&source->strings); id++) {
    size_t length = 0;
    const void *bytes = pool_at(&source->strings, id, &length);
    if (length == (size_t)RSTRING_LEN(wanted) && memcmp(bytes, RSTRING_PTR(wanted), length) == 0) return UINT2NUM(id);
  }
  return Qnil;
}

static VALUE label_keys(VALUE self) {
  const document *source = document_object_get(self);
  VALUE result = rb_hash_new();
  VALUE storage = 0;
  bool *seen = ALLOCV_N(bool, storage, pool_count(&source->strings));
  MEMZERO(seen, bool, pool_count(&source->strings));
  for (uint32_t set = 0; set < pool_count(&source->label_sets); set++) {
    size_t count = 0;
    const document_label *labels = document_labels_at(source, set, &count);
    for (size_t at = 0; at < count; at++) {
      if (!seen[labels[at].key]) rb_hash_aset(result, text(source, labels[at].key), UINT2NUM(labels[at].key));
      seen[labels[at].key] = true;
    }
  }
  ALLOCV_END(storage);
  return result;
}

static VALUE shared_text(const document *source, VALUE texts, uint32_t id) {
  if (NIL_P(rb_ary_entry(texts, id))) rb_ary_store(texts, id, text(source, id));
  return rb_ary_entry(texts, id);
}

VALUE document_readers_label_sets(const document *source, const pool *sets) {
  VALUE texts = rb_ary_new();
  VALUE result = rb_ary_new_capa(pool_count(sets));
  for (uint32_t set = 0; set < pool_count(sets); set++) {
    size_t size = 0;
    const document_label *labels = pool_at(sets, set, &size);
    VALUE hash = rb_hash_new();
    for (size_t at = 0; at < size / sizeof *labels; at++) {
      VALUE value = labels[at].text ? shared_text(source, texts, labels[at].text) : LL2NUM(labels[at].number);
      rb_hash_aset(hash, shared_text(source, texts, labels[at].key), value);
    }
    rb_ary_push(result, hash);
  }
  return result;
}

static VALUE label_sets(VALUE self) {
  const document *source = document_object_get(self);
  return document_readers_label_sets(source, &source->label_sets);
}

static VALUE column(VALUE self, VALUE index) {
  const document *source = document_object_get(self);
  size_t type = NUM2SIZET(index);
  if (type >= source->sample_type_count) rb_raise(rb_eIndexError, "no such sample type");
  VALUE result = rb_ary_new_capa(source->samples.count);
  for (uint32_t at = 0; at < source->samples.count; at++) {
    rb_ary_push(result, LL2NUM(((const document_sample *)table_at(&source->samples, at))->values[type]));
  }
  return result;
}

static VALUE locations_of(VALUE self, VALUE index) {
  const document *source = document_object_get(self);
  uint32_t sample = NUM2UINT(index);
  if (sample >= source->samples.count) rb_raise(rb_eIndexError, "no such sample");
  size_t depth = 0;
  uint32_t stack = ((const document_sample *)table_at(&source->samples, sample))->stack;
  const uint32_t *ids = document_stack_at(source, stack, &depth);
  VALUE result = rb_ary_new_capa((long)depth);
  for (size_t at = 0; at < depth; at++) rb_ary_push(result, UINT2NUM(ids[at] - 1));
  return result;
}

static VALUE line_row(const document *source, document_line line) {
  const document_function *function = table_at(&source->functions, (uint32_t)line.function - 1);
  return rb_ary_new_from_args(4, UINT2NUM(function->name), UINT2NUM(function->file), LL2NUM(line.line),
                              LL2NUM(function->first_line));
}

static VALUE locations(VALUE self) {
  const document *source = document_object_get(self);
  VALUE result = rb_ary_new_capa(pool_count(&source->locations));
  for (uint32_t id = 1; id <= pool_count(&source->locations); id++) {
    size_t count = 0;
    const document_location *location = document_location_at(source, id, &count);
    VALUE lines = rb_ary_new_capa((long)count);
    for (size_t at = 0; at < count; at++) rb_ary_push(lines, line_row(source, location->lines[at]));
    VALUE library = Qnil;
    if (location->mapping) {
      const document_mapping *mapping = table_at(&source->mappings, (uint32_t)location->mapping - 1);
      library = UINT2NUM(mapping->file);
    }
    rb_ary_push(result, rb_ary_new_from_args(3, lines, ULL2NUM(location->address), library));
  }
  return result;
}

static VALUE stacks(VALUE self, VALUE frames_by_location) {
  const document *source = document_object_get(self);
  Check_Type(frames_by_location, T_ARRAY);
  VALUE result = rb_ary_new_capa(pool_count(&source->stacks));
  for (uint32_t stack = 0; stack < pool_count(&source->stacks); stack++) {
    size_t depth = 0;
    const uint32_t *ids = document_stack_at(source, stack, &depth);
    VALUE frames = rb_ary_new_capa((long)depth);
    for (size_t at = 0; at < depth; at++) {
      VALUE inlined = rb_ary_entry(frames_by_location, (long)ids[at] - 1);
      Check_Type(inlined, T_ARRAY);
      for (long line = 0; line < RARRAY_LEN(inlined); line++) rb_ary_push(frames, RARRAY_AREF(inlined, line));
    }
    rb_ary_push(result, rb_obj_freeze(frames));
  }
  return result;
}

static VALUE each_sample(VALUE self, VALUE names) {
  const document *source = document_object_get(self);
  Check_Type(names, T_ARRAY);
  for (uint32_t at = 0; at < source->samples.count; at++) {
    const document_sample *sample = table_at(&source->samples, at);
    VALUE values = rb_hash_new();
    for (size_t type = 0; type < source->sample_type_count; type++) {
      rb_hash_aset(values, rb_ary_entry(names, (long)type), LL2NUM(sample->values[type]));
    }
    rb_yield_values(3, UINT2NUM(sample->stack), UINT2NUM(sample->labels), rb_obj_freeze(values));
  }
  return self;
}

void document_readers_define(VALUE document_class) {
  rb_define_method(document_class, "header", header, 0);
  rb_define_method(document_class, "totals", totals, 0);
  rb_define_method(document_class, "sample_count", sample_count, 0);
  rb_define_method(document_class, "strings", strings, 0);
  rb_define_method(document_class, "string_id", string_id, 1);
  rb_define_method(document_class, "label_keys", label_keys, 0);
  rb_define_method(document_class, "label_sets", label_sets, 0);
  rb_define_method(document_class, "column", column, 1);
  rb_define_method(document_class, "locations_of", locations_of, 1);
  rb_define_method(document_class, "locations", locations, 0);
  rb_define_method(document_class, "stacks", stacks, 1);
  rb_define_method(document_class, "each_sample", each_sample, 1);
}
