// Defines Native.prepare_native_frames, which a session with native frames needs first. It gives nil, or else the
// reason why there can be none.
#pragma once

#include <ruby.h>

void native_support_define(VALUE native);
