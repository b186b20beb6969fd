// Native::Window: a recording that has been cut from its session, on its way to becoming a document.
#pragma once

#include "store/recording.h"

void window_object_define(VALUE native);
// Made empty and filled afterwards, so that no allocation comes between the cut and the frames being marked again.
VALUE window_object_new(void);
recording **window_object_recording(VALUE object);
