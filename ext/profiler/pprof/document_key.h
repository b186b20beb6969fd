// A sample's stack and labels without its values. Needs no GVL.
#pragma once

#include "pprof/document.h"

typedef struct {
  uint32_t stack;  // from `document_add_stack`
  uint32_t labels; // from `document_add_label_set`
} document_key;

#define DOCUMENT_NO_KEY ((document_key){UINT32_MAX, UINT32_MAX})

// Copies what the source's keys stand for into the target, and replaces each by its key there.
// DOCUMENT_NO_KEY stays as it is.
void document_copy_keys(document *target, const document *source, document_key *keys, size_t count);
