// When Ruby fails to load an encoding's converter, as in a trap handler, it goes on but leaves the failure in `$!`.
// The program would then end with that exception, and with status 1.
#pragma once

#include <ruby.h>

// Defines Native.keeping_pending_error, which gives the value of its block and puts `$!` back as it was.
void pending_error_define(VALUE native);
