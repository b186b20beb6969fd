#include "bindings/document_object.h"

#include "pprof/decoder.h"
#include "pprof/document.internal.h"
#include "pprof/encoder.h"
#include "pprof/input_limits.h"

#include <ruby/thread.h>
#include <unistd.h>

typedef struct {
  document *content;
  size_t reported_bytes; // what Ruby's GC has been told, so that dropped profiles are collected in time
  pid_t maker;
} holder;

enum { BRIEF_INPUT_BYTES = 4096 };

static VALUE document_class;

void document_object_run(void *(*work)(void *), void *data, bool is_brief) {
  if (is_brief) {
    work(data);
  } else {
    rb_thread_call_without_gvl(work, data, NULL, NULL);
  }
}

// A forked child does not free its parent's document: a thread without the GVL may have been changing it at the fork.
static void holder_free(void *data) {
  holder *self = data;
  rb_gc_adjust_memory_usage(-(ssize_t)self->reported_bytes);
  if (self->maker == getpid()) document_free(self->content);
  ruby_xfree(self);
}

static size_t holder_size(const void *data) { return sizeof(holder) + ((const holder *)data)->reported_bytes; }

static const rb_data_type_t HOLDER_TYPE = {
    .wrap_struct_name = "Profiler::Native::Document",
    .function = {.dfree = holder_free, .dsize = holder_size},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static holder *holder_of(VALUE object) { return rb_check_typeddata(object, &HOLDER_TYPE); }

NORETURN(static void raise_error(const char *cause));
static void raise_error(const char *cause) { rb_raise(rb_path2class("Profiler::Error"), "%s", cause); }

document *document_object_get(VALUE object) {
  document *content = holder_of(object)->content;
  if (!content) raise_error(OUT_OF_MEMORY);
  return content;
}

void document_object_settle(VALUE object) {
  holder *self = holder_of(object);
  const char *failure = document_object_get(object)->failure;
  if (failure) {
    document_free(self->content);
    self->content = NULL;
    raise_error(failure);
  }
  size_t bytes = document_bytes(self->content);
  rb_gc_adjust_memory_usage((ssize_t)bytes - (ssize_t)self->reported_bytes);
  self->reported_bytes = bytes;
}

static VALUE new_holder(VALUE klass) { return rb_data_typed_object_zalloc(klass, sizeof(holder), &HOLDER_TYPE); }

VALUE document_object_wrap(document *owned) {
  int raised = 0;
  VALUE object = rb_protect(new_holder, document_class, &raised);
  if (raised) {
    document_free(owned);
    rb_jump_tag(raised);
  }
  *holder_of(object) = (holder){.content = owned, .maker = getpid()};
  document_object_settle(object);
  return object;
}

typedef struct {
  document *target;
  const uint8_t *bytes;
  size_t length;
} decoding;

static void *decode_without_gvl(void *data) {
  const decoding *job = data;
  document_decode(job->target, job->bytes, job->length);
  return NULL;
}

static VALUE decode(RB_UNUSED_VAR(VALUE klass), VALUE bytes) {
  VALUE input = rb_str_new_frozen(StringValue(bytes));
  VALUE object = document_object_wrap(document_new());
  decoding job = {document_object_get(object), (const uint8_t *)RSTRING_PTR(input), (size_t)RSTRING_LEN(input)};
  document_object_run(decode_without_gvl, &job, job.length <= BRIEF_INPUT_BYTES);
  RB_GC_GUARD(input);
  document_object_settle(object);
  return object;
}

typedef struct {
  const document *source;
  buffer output;
} encoding;

static void *encode_without_gvl(void *data) {
  encoding *job = data;
  return document_encode(job->source, &job->output) ? job : NULL;
}

static VALUE run_encoding(VALUE data) {
  encoding *job = (encoding *)data;
  if (!rb_thread_call_without_gvl(encode_without_gvl, job, NULL, NULL)) raise_error(OUT_OF_MEMORY);
  return rb_str_new((const char *)job->output.bytes, (long)job->output.length);
}

static VALUE end_encoding(VALUE data) {
  buffer_clear(&((encoding *)data)->output);
  return Qnil;
}

static VALUE encode(VALUE self) {
  encoding job = {.source = document_object_get(self)};
  VALUE bytes = rb_ensure(run_encoding, (VALUE)&job, end_encoding, (VALUE)&job);
  RB_GC_GUARD(self);
  return bytes;
}

// Frees the contents now, because the GC would free an old document only at a major collection.
// No other thread may have a reference to `self`.
static VALUE discard(VALUE self) {
  holder *owner = holder_of(self);
  if (owner->maker == getpid()) document_free(owner->content);
  rb_gc_adjust_memory_usage(-(ssize_t)owner->reported_bytes);
  *owner = (holder){0};
  return Qnil;
}

VALUE document_object_define(VALUE native) {
  rb_global_variable(&document_class);
  document_class = rb_define_class_under(native, "Document", rb_cObject);
  rb_undef_alloc_func(document_class);
  rb_define_const(document_class, "MAX_INPUT_BYTES", INT2NUM(INPUT_MAX_BYTES));
  rb_define_singleton_method(document_class, "decode", decode, 1);
  rb_define_method(document_class, "encode", encode, 0);
  rb_define_method(document_class, "discard", discard, 0);
  return document_class;
}
