// Defines Profiler::Native::Document, the Ruby object that owns a document. Call all of these with the GVL.
// Its methods release the GVL to encode, decode and copy. sig/profiler/native/document.rbs lists them.
#pragma once

#include "pprof/document.h"

#include <ruby.h>

// Returns the class, to which the other document_*.c files add their methods.
VALUE document_object_define(VALUE native);
// Takes ownership of the document, even if it raises. It raises Profiler::Error if `owned` is NULL or has failed.
VALUE document_object_wrap(document *owned);

// The rest is only for the files of this folder.
document *document_object_get(VALUE object);
// Raises Profiler::Error if the document has failed; otherwise tells Ruby's GC how much it has grown.
void document_object_settle(VALUE object);
// Releases the GVL for the work unless that is brief, because taking it back from a busy thread takes 100 ms.
void document_object_run(void *(*work)(void *), void *data, bool is_brief);
