// A quick first look at plain pprof bytes, which allocates nothing: are the outer fields whole, of the right kinds,
// and within the limits? Needs no GVL.
#pragma once

#include <stddef.h>
#include <stdint.h>

// NULL if so, else the cause.
const char *precheck_profile(const uint8_t *bytes, size_t length);
