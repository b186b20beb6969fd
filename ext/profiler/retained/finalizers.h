// Finds the finalizers, which Ruby 3.4 and later leave out when they list the roots. They matter because a finalizer
// that captures its own object keeps that object alive forever. The rules of retained/references.h apply.
#pragma once

#include <stdbool.h>

#include "retained/edge.h"

// Visits the hidden Array that holds each object's finalizers. It does nothing before Ruby 3.4. Returns false when out
// of memory.
bool finalizers_each(edge_visitor *visit, void *data);
