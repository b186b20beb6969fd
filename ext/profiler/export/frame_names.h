// Turns a recording's frames into the names, files and lines of a document.
#pragma once

#include "pprof/document.h"
#include "store/stack_tree.h"

// Texts are the document's.
typedef struct {
  document_function function;
  uint32_t method;    // the name without its class
  uint32_t site_file; // for a site: where the backtrace put it; otherwise 0
  int32_t site_line;
  uint32_t location; // for a native frame, which needs nothing else; otherwise 0
} named_frame;

// With the GVL; they allocate, and may raise.
// For any frame but a site.
named_frame frame_names_of(document *target, frame subject);
// `guess` is what Ruby made of the site: [name, file or nil, first line].
named_frame frame_names_of_site(document *target, VALUE site, VALUE guess);
// `klass` is as in `recorded_class`. Gives a text of the document.
uint32_t frame_names_of_class(document *target, VALUE klass);

// Without the GVL.
named_frame frame_names_of_marker(document *target, marker which);
// A backtrace does not say which class a method belongs to. Where the sampler saw the same call site or method for
// itself, this gives the site that name, so that a method has one name whether it ran or waited.
// `names` has an entry for each of the tree's frames.
void frame_names_unify(const stack_tree *stacks, named_frame *names);
