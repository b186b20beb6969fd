// Profiler::Native::Document, the Ruby object that owns a document. Call all of these with the GVL.
// Its methods let go of the GVL to encode, decode and copy. sig/profiler/native/document.rbs lists them.
#pragma once

#include "base/pool.h"
#include "pprof/document.h"

#include <ruby.h>

void document_object_define(VALUE native);
// Takes the document over, even if it raises: Profiler::Error when `owned` is NULL or has failed.
VALUE document_object_wrap(document *owned);

// For the files of this folder.
document *document_object_get(VALUE object);
// Raises Profiler::Error if the document has failed; otherwise tells Ruby's GC how much it has grown.
void document_object_settle(VALUE object);
void document_readers_define(VALUE document_class);
void document_writers_define(VALUE document_class);
void document_sums_define(VALUE document_class);
VALUE document_readers_numbers(const int64_t *values, size_t count);
// An Array with a Hash for each of `sets`, whose labels name the strings of `source`.
VALUE document_readers_label_sets(const document *source, const pool *sets);
