// Implements `with_trace` and Profiler::Trace. A trace that has its own endpoint counts as a request when it ends.
#pragma once

#include <ruby.h>

void traces_define(VALUE profiler);
