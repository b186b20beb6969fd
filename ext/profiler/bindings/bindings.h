// These run at load, and define the classes and methods that Ruby sees. Most are under Profiler::Native, whose
// signatures are in sig/profiler/native.
#pragma once

#include <ruby.h>

void document_sums_define(VALUE document_class);
void document_writers_define(VALUE document_class);
void forks_init(void);
void flight_object_define(VALUE native);
void gc_tracker_define(VALUE native);
void gzip_string_define(VALUE native);
void inbox_object_define(VALUE native);
void listener_object_define(VALUE native);
void native_support_define(VALUE native);
void pending_error_define(VALUE native);
void pruning_define(VALUE native);
void real_define(VALUE profiler);
void record_search_define(VALUE native);
void retained_heap_define(VALUE native);
void session_object_define(VALUE native);
