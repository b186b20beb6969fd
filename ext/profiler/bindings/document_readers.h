// The methods of Native::Document that turn its contents into Ruby objects. Call all of these with the GVL.
#pragma once

#include <ruby.h>

#include "base/pool.h"
#include "pprof/document.h"

void document_readers_define(VALUE document_class);

VALUE document_readers_numbers(const int64_t *values, size_t count);
// Returns an Array with a Hash for each of `sets`. The labels' string ids refer to `source`.
VALUE document_readers_label_sets(const document *source, const pool *sets);
