// Gzip for the formats that Ruby renders. The zlib gem cannot be loaded in a trap handler, and loading it ahead would
// fix its version before the program's Bundler has chosen one.
// Defines Native.gzip(bytes), which gives a binary String. Raises NoMemoryError.
#include "bindings/bindings.h"

#include <ruby/thread.h>

#include "pprof/gzip.h"

typedef struct {
  buffer input;  // a copy, since the GC may move the String while the GVL is released
  buffer output; // the gzip stream
  bool done;     // false if memory ran out
} compression;

// Without the GVL.
static void *compress_without_gvl(void *data) {
  compression *job = data;
  z_stream stream;
  if (!gzip_begin(&stream)) return NULL;
  job->done = gzip_write(&stream, &job->input, true, &job->output);
  deflateEnd(&stream);
  return NULL;
}

// With the GVL, as are the functions below.
static VALUE run(VALUE data) {
  compression *job = (compression *)data;
  rb_thread_call_without_gvl(compress_without_gvl, job, NULL, NULL);
  if (!job->done) rb_memerror();
  return rb_str_new((const char *)job->output.bytes, (long)job->output.length);
}

static VALUE release(VALUE data) {
  compression *job = (compression *)data;
  buffer_clear(&job->input);
  buffer_clear(&job->output);
  return Qnil;
}

static VALUE gzip_string(RB_UNUSED_VAR(VALUE self), VALUE bytes) {
  StringValue(bytes);
  compression job = {0};
  size_t length = (size_t)RSTRING_LEN(bytes);
  if (length > 0 && !buffer_append(&job.input, RSTRING_PTR(bytes), length)) rb_memerror();
  return rb_ensure(run, (VALUE)&job, release, (VALUE)&job);
}

void gzip_string_define(VALUE native) { rb_define_singleton_method(native, "gzip", gzip_string, 1); }
