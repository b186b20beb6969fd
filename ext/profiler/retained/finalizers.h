// Finds the finalizers, which Ruby 3.4 and later leave out when they list the roots. A finalizer that captures its own
// object keeps it for good, so they must not be missed. The rules of retained/references.h apply.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

// Visits the hidden Array that holds each object's finalizers. Nothing on an older Ruby. False when out of memory.
bool finalizers_each(edge_visitor *visit, void *data);
